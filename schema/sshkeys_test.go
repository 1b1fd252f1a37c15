package schema

import (
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestSSHFiltersGiveOnePair(t *testing.T) {
	signer, err := ssh.ParsePrivateKey([]byte(Filters(privateKeyFilter).Apply("one")))
	if err != nil {
		t.Fatal(err)
	}
	public := Filters(publicKeyFilter).Apply("one")
	if got := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))); got != public {
		t.Errorf("the private key belongs to %s, not to %s", got, public)
	}
	if Filters(publicKeyFilter).Apply("two") == public {
		t.Error("two secrets give one key")
	}
}

func TestSSHFiltersNeedADerivedSecret(t *testing.T) {
	for _, text := range []string{"${{ secret.env.WORD | sshPublicKey }}", "${{ web.id | sshPrivateKey }}", "${{ secret.derived.a | sshPrivateKey | sshPublicKey }}"} {
		if _, err := ParseTemplate(text); err == nil || !strings.Contains(err.Error(), "secret.derived") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestFirstShortensADerivedSecret(t *testing.T) {
	parts, err := ParseTemplate("${{ secret.derived.pin | first 8 | base64 }}")
	if err != nil || parts[0].Filters.Apply("ABCDEFGHIJKL") != "QUJDREVGR0g=" {
		t.Error(parts, err)
	}
	for _, text := range []string{"${{ secret.env.PIN | first 8 }}", "${{ secret.derived.pin | first 7 }}", "${{ secret.derived.pin | first 32 }}"} {
		if _, err := ParseTemplate(text); err == nil {
			t.Errorf("%s is taken", text)
		}
	}
}
