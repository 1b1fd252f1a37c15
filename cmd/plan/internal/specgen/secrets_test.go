package specgen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plan/plan/schema"
)

// savedValues stands in for the folder of an import.
type savedValues map[schema.Secret]string

func (s savedValues) save(name, value string) (schema.Secret, error) {
	secret := schema.Secret(fmt.Sprint("file.", name, len(s)))
	s[secret] = value
	return secret, nil
}

// read drops what exec drops of a file.
func (s savedValues) read(part schema.Part) (string, bool) {
	value, known := s[part.Secret]
	value = strings.TrimPrefix(value, "\ufeff")
	if line := strings.TrimRight(value, "\r\n"); !strings.Contains(line, "\n") {
		value = line
	}
	return value, known
}

func imported(t *testing.T, reveal bool, resource *schema.Resource) (*Spec, savedValues) {
	t.Helper()
	saved := savedValues{}
	resource.State = schema.Present
	spec, err := Write(schema.Connection{Kind: resource.Platform()}, []*schema.Resource{resource}, nil, Options{Stack: "shop", Reveal: reveal, Save: saved.save})
	if err != nil {
		t.Fatal(err)
	}
	return spec, saved
}

func TestShowsOnlyWhatIsHarmless(t *testing.T) {
	const shown, revealed, never = "shown", "shown with reveal", "never shown"
	for want, settings := range map[string][]string{
		shown: {
			"limits.memory=1073741824", "environment.PORT=8080", "environment.DEBUG=true", "environment.HEAP=512m", "environment.LANG=en_US.UTF-8",
			"environment.TZ=Europe/Berlin", "environment.DB_HOST=10.0.0.5:5432", "environment.PATH=/usr/local/bin:/bin", "environment.MODE=production",
			"user.role=front", "user.stack=shop",
		},
		revealed: {
			"environment.A=hunter2", "environment.A=12345678", "environment.A=/hunter2", "environment.A=fe80::1%hunter2", "environment.A=https://example.org/hunter2",
			"user.note=hunter2", "raw.lxc=lxc.environment = A=hunter2", "cloud-init.user-data=runcmd: [login hunter2]", "snapshots.pattern=hunter2", "new.key=hunter2",
		},
		never: {
			"environment.DB_PW=hunter2", "environment.DB_PW=1234", "environment.DB_PW=frontend", "environment.A=app:hunter2@tcp(db)/x",
			"environment.A=https://hooks.slack.com/services/T0/B0/hunter2hunter2", "user.user-data=chpasswd: {list: ['root:hunter2']}",
		},
	} {
		for _, setting := range settings {
			key, value, _ := strings.Cut(setting, "=")
			hides := func(reveal bool) bool {
				_, saved := imported(t, reveal, &schema.Resource{Kind: "lxd.profile", Name: "frontend", Props: schema.Props{"config": schema.Props{key: value}}})
				return len(saved) > 0
			}
			if byDefault, withReveal := hides(false), hides(true); byDefault != (want != shown) || withReveal != (want == never) {
				t.Errorf("%s is hidden by default: %t, and with reveal: %t; it should be %s", setting, byDefault, withReveal, want)
			}
		}
	}
}

func TestNoFreeTextIsPrinted(t *testing.T) {
	const text = "hunter2"
	const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl "
	free := schema.Props{"a": text}
	for kind, props := range map[string]schema.Props{
		"lxd.instance": {
			"description": text, "config": schema.Props{"user.a": text},
			"devices": schema.Props{"d": schema.Props{"type": "disk", "pool": "default", "source": "data", "path": "/" + text, "user.a": text}},
		},
		"lxd.network":             {"description": text, "config": schema.Props{"raw.dnsmasq": text, "bgp.peers.a.password": text}},
		"openstack.keypair":       {"publicKey": publicKey + text},
		"openstack.network":       {"description": text, "cidr": "10.0.0.0/24"},
		"openstack.securityGroup": {"description": text},
		"openstack.volume":        {"description": text, "size": 1.0, "meta": free},
		"openstack.server":        {"description": text, "image": "debian", "flavor": "small", "meta": free, "tags": []any{text}, "userData": text},
		"decort.cluster": {"description": text, "rgID": 1.0, "workers": []any{
			schema.Props{"name": "main", "labels": free, "annotations": free, "taints": []any{"a=" + text + ":NoSchedule"}},
		}},
	} {
		spec, saved := imported(t, false, &schema.Resource{Kind: kind, Name: "object", Props: props})
		for secret, value := range saved {
			if !strings.Contains(value, text) {
				t.Errorf("%s: %s holds %q, which is not free text", kind, secret, value)
			}
		}
		if spec.Resources != 1 || strings.Contains(string(spec.CUE), text) {
			t.Errorf("%s: left out %v, and printed\n%s", kind, spec.LeftOut, spec.CUE)
		}
		compile(t, spec.CUE)
	}
}

func TestWhatIsLeftOutIsNotQuoted(t *testing.T) {
	spec, _ := imported(t, false, &schema.Resource{Kind: "decort.cluster", Name: "k8s", Props: schema.Props{
		"rgID": 1.0, "workers": []any{schema.Props{"name": "main", "labels": schema.Props{"a": "hunter2!"}}},
	}})
	if got, want := spec.LeftOut.Error(), `decort.cluster "k8s": workers.0.labels: a spec cannot hold what is there`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
