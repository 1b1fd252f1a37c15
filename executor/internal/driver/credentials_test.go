package driver

import "testing"

func TestACredentialGoesOnlyToItsServer(t *testing.T) {
	credential := Credential{Name: "TOKEN", Server: "https://cloud.example.com/v3"}
	for destination, allowed := range map[string]bool{
		"https://cloud.example.com":                true,
		"HTTPS://Cloud.Example.com:443/other":      true,
		"http://cloud.example.com/v3":              false,
		"http://cloud.example.com:443/v3":          false,
		"https://cloud.example.com:8443/v3":        false,
		"https://api.cloud.example.com/v3":         false,
		"https://cloud.example.com.example.org/v3": false,
		"https://cloud.example.com@example.org/v3": false,
		"cloud.example.com":                        false,
		"":                                         false,
	} {
		if err := credential.CheckDestination(destination); (err == nil) != allowed {
			t.Errorf("%q: got %v", destination, err)
		}
		if (Credential{Name: "TOKEN"}).CheckDestination(destination) == nil {
			t.Errorf("%q gets a credential that was written for no server", destination)
		}
	}
}
