package plaintext

import (
	"slices"
	"strings"
	"testing"

	"github.com/plan/plan/schema"
)

func TestFindsSecrets(t *testing.T) {
	hex := strings.Repeat("0f", 16)
	for key, values := range map[string][]string{
		"environment.DB_PASSWORD": {"x", "123456", "$6$salt$hash", "$ecret!", "/+Zm9v="},
		"environment.DB_PW":       {"x"},
		"environment.PIN":         {"1234"},
		"environment.STRIPE_KEY":  {"x"},
		"environment.PUBLIC_KEY":  {"-----BEGIN EC PRIVATE KEY-----\nx"},
		"user.api-key":            {"x"},
		"user.tokens":             {"a1,b2"},
		"dbPass":                  {"x"},
		"user.note": {
			"postgres://app:p@ss@db:5432/shop", "redis://:x@cache", "app:x@tcp(db:3306)/shop", "app:x@/shop",
			"Server=db;User Id=app;Password=x;", "host=db password=x", "https://example.org/a?b=c&token=x",
			"https://example.org/blob?sig=" + hex, "https://" + hex + "@host/1",
			"https://hooks.slack.com/services/T0/B0/" + hex, "https://discord.com/api/webhooks/1/" + hex,
			"https://chat.example.org/hooks/" + hex, "https://api.telegram.org/bot1:" + hex + "/sendMessage",
			"ghp_" + hex, "Bearer " + hex, "Basic dXNlcjpodW50ZXIy", "abcdef.0123456789abcdef",
			"--password s3cr3t", "-v --db-pass s3cr3t", "--token=x",
			"postgres://app:x@${{ db.ipv4 }}/shop", "a=${{ secret.env.A }} password=x",
		},
		"userData": {
			"#cloud-config\npassword: x\n",
			"#cloud-config\r\npassword: 'x y'\r\n",
			"password: |\n  x\n",
			"chpasswd:\n  list: |\n    root:x\n  expire: false\n",
			"chpasswd:\n  expire: false\n\n  list:\n  - admin:RANDOM\n  - root:x\n",
			"chpasswd: {list: [\"root:x\"]}",
			`{"chpasswd": {"list": "admin:R\nroot:x"}}`,
			"chpasswd:\n  users:\n    - {name: root, password: x, type: text}\n",
			"chpasswd:\n  users:\n    - password: x\n      name: root\n",
			"users:\n  - name: a\n    plain_text_passwd: x\n",
			"users:\n  - name: a\n    hashed_passwd: $6$salt$hash\n",
			"#!/bin/sh\necho 'root:x' | chpasswd\n",
			"#!/bin/sh\nchpasswd <<EOF\nroot:x\nEOF\n",
			"#!/bin/sh\nexport API_TOKEN=\"x\"\n",
			"curl -H 'Authorization: token x' https://example.org",
			"git clone https://me:x@example.org/r\n",
		},
	} {
		for _, value := range values {
			if !IsSecret(schema.Path{"config", key}, value) {
				t.Errorf("%s: %q is missed", key, value)
			}
		}
	}
}

func TestPassesOverLookAlikes(t *testing.T) {
	for key, values := range map[string][]string{
		"environment.DB_PASSWORD":    {"", "${{ secret.env.A }}", "Bearer ${{ secret.env.A }}", "${{ db.id }}", "/run/keys/db", "{{ ds.meta_data.pw }}"},
		"environment.SSH_PUBLIC_KEY": {"AAAA"},
		"environment.DEPLOY_KEY":     {"ssh-ed25519 AAAA me"},
		"environment.CACHE_KEY":      {"v1"},
		"environment.PWD":            {"/srv"},
		"user.require_password":      {"true"},
		"user.max_tokens":            {"100"},
		"user.token_url":             {"https://example.org:8443/a@b"},
		"user.ping":                  {"x"},
		"limits.cpu.pin_strategy":    {"auto"},
		"keyName":                    {"deploy"},
		"user.note": {
			"--password-file /run/pw --no-password --max-tokens 5", "ssh://git@example.org/r", "git@example.org:a/b",
			"Basic infrastructure for the bearer of news", "postgres://app:${{ secret.env.A }}@db/shop", "https://example.org/webhooks/incoming",
		},
		"userData": {
			"#cloud-config\npackages: [nginx]\n",
			"password: RANDOM\nchpasswd: {expire: false}\nssh_pwauth: true\n",
			"## template: jinja\npassword: {{ ds.meta_data.password }}\n",
			"password: \"{{ a | default('b') }}\"\n",
			"password: ${{ secret.env.A }}\n",
			"password: |\n  ${{ secret.env.A }}\n",
			"password: \"\"\nhostname: web\n",
			"password:\nhostname: web\n",
			"chpasswd:\n  list: |\n    root:RANDOM\n    a:R\n    b:${{ secret.env.B }}\nwrite_files:\n  - owner: root:root\n",
			"chpasswd:\n  users:\n    - {name: root, type: RANDOM}\n    - {name: a, password: RANDOM}\n",
			"users:\n  - name: a\n    lock_passwd: false\n    sudo: ALL=(ALL) NOPASSWD:ALL\n    ssh_import_id: [gh:a]\n",
			"#!/bin/sh\nTOKEN=$(cat /run/token)\necho \"root:$PASSWORD\" | chpasswd\nchown a:b /srv\npsql postgres://app:${PW}@db\n",
			"token = os.environ['TOKEN']\nif password == other:\n",
		},
	} {
		for _, value := range values {
			if IsSecret(schema.Path{"config", key}, value) {
				t.Errorf("%s: %q is taken for a secret", key, value)
			}
		}
	}
}

func TestFindsSecretsInStructuredData(t *testing.T) {
	var got []string
	for _, path := range Find(schema.Props{
		"chpasswd": schema.Props{
			"list":  []any{"admin:RANDOM", "root:x"},
			"users": []any{schema.Props{"name": "root", "password": 123456.0}, schema.Props{"name": "a", "password": "RANDOM"}},
		},
		"write_files": []any{schema.Props{"owner": "root:root", "content": "token=x"}},
	}) {
		got = append(got, path.String())
	}
	slices.Sort(got)
	if want := []string{"chpasswd.list.1", "chpasswd.users.0.password", "write_files.0.content"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
