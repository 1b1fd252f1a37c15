// Package openstack is the driver of the openstack platform.
package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	gopenstack "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/openstack"
)

const (
	replyTimeout = time.Minute
	// Nova goes on using the caller's token while it builds a server.
	renewAhead = 10 * time.Minute
)

// Connect implements [driver.Connect].
func Connect(ctx context.Context, connection schema.Connection, env driver.Env) (driver.Session, error) {
	c, err := schema.DecodeAs[openstack.Connection](connection.Props)
	if err != nil {
		return nil, err
	}
	a, err := readAccess(c, env)
	if err != nil {
		return nil, err
	}
	provider, err := signIn(ctx, a, env)
	if err != nil {
		return nil, err
	}
	token, ok := provider.GetAuthResult().(interface {
		ExtractProject() (*tokens.Project, error)
		ExtractServiceCatalog() (*tokens.ServiceCatalog, error)
		ExtractUser() (*tokens.User, error)
		ExtractRoles() ([]tokens.Role, error)
	})
	if !ok {
		return nil, errors.New("the sign-in gave no Keystone v3 token")
	}
	project, errProject := token.ExtractProject()
	services, errCatalog := token.ExtractServiceCatalog()
	user, errUser := token.ExtractUser()
	roles, errRoles := token.ExtractRoles()
	if err := errors.Join(errProject, errCatalog, errUser, errRoles); err != nil {
		return nil, fmt.Errorf("cannot read Keystone's reply: %w", err)
	}
	if project == nil {
		return nil, errors.New("the credentials are not for a project\ngive the connection a project")
	}
	// An application credential brings its own project, whatever was asked for.
	otherName := a.scope.ProjectName != "" && !strings.EqualFold(a.scope.ProjectName, project.Name)
	otherID := a.scope.ProjectID != "" && a.scope.ProjectID != project.ID
	if otherName || otherID {
		return nil, fmt.Errorf("the credentials are for the project %s (%s), not %s\nuse that project's credentials, or correct the project in the connection or the cloud's settings",
			project.Name, project.ID, a.scope.ProjectName+a.scope.ProjectID)
	}
	region, err := chooseRegion(services, a.settings.regionOf(novaAPI, ""))
	if err != nil {
		return nil, err
	}

	identity := cmp.Or(endpointOf(services, region, []string{"public"}, []string{"identity"}), provider.IdentityBase)
	identity = strings.TrimSuffix(strings.TrimSuffix(identity, "/"), "/v3")
	open := func(api api) *service {
		return newService(provider, api, a.settings.endpoint(api, services, region, project.ID))
	}
	s := newSession(fmt.Sprintf("%s region %s project %s", identity, region, project.ID), project.ID, env.Lineage, open)
	s.user = cmp.Or(user, &tokens.User{}).ID
	s.admin = slices.ContainsFunc(roles, func(role tokens.Role) bool { return strings.EqualFold(role.Name, "admin") })
	return s, nil
}

func signIn(ctx context.Context, a access, env driver.Env) (*gophercloud.ProviderClient, error) {
	conceal := func(secret string) {
		if secret != "" {
			env.Conceal(secret)
		}
	}
	conceal(a.auth.Password)
	conceal(a.auth.TokenID)
	conceal(a.auth.ApplicationCredentialSecret)

	provider, err := gopenstack.NewClient(a.auth.IdentityEndpoint)
	if err != nil {
		return nil, fmt.Errorf("the auth URL is not valid: %w", err)
	}
	provider.UserAgent.Prepend("plan")
	provider.HTTPClient.CheckRedirect = driver.CheckRedirect
	provider.HTTPClient.Transport = driver.LimitedTransport{Inner: &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:       a.tls,
		TLSHandshakeTimeout:   30 * time.Second,
		ResponseHeaderTimeout: replyTimeout,
		MaxIdleConnsPerHost:   64,
		// Below Apache's 5 s, so that no write is sent down a connection that the server is closing.
		IdleConnTimeout: 4 * time.Second,
	}}
	if err := gopenstack.AuthenticateV3(ctx, provider, &a.auth, gophercloud.EndpointOpts{}); err != nil {
		return nil, fmt.Errorf("cannot sign in at %s: %w", a.auth.IdentityEndpoint, explain("Keystone", err))
	}
	conceal(provider.Token())
	if renew := provider.ReauthFunc; renew != nil {
		provider.ReauthBeforeTokenExpiration = min(renewAhead, time.Until(provider.TokenExpiry())/2)
		provider.ReauthFunc = func(ctx context.Context) error {
			// Every worker waits for this sign-in, so the deadline of the one that began it must not end it.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replyTimeout)
			defer cancel()
			err := renew(ctx)
			conceal(provider.Token())
			return err
		}
	}
	return provider, nil
}
