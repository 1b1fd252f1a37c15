package ansible

import (
	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/schema/decort"
)

func decortModules() []*module {
	results := map[string]string{"facts.id": "id", "facts.name": "name", "facts.rg_id": "rgID", "facts.account_id": "accountID", "facts.vins_id": "vinsID"}
	return []*module{{[]string{"decort_k8s"}, decort.ClusterKind, connectDECORT, convertCluster, results}}
}

// An argument becomes a field. Its names are its own and its aliases.
type argument struct {
	field   string
	convert declare.Conversion
	names   []string
}

func arg(field string, convert declare.Conversion, names ...string) argument {
	return argument{field, convert, names}
}

func need(a *declare.Arguments, all ...argument) {
	for _, one := range all {
		a.Need(one.field, one.convert, one.names...)
	}
}

// grouped sets a field to a struct of some arguments.
func (c *call) grouped(field string, all ...argument) {
	fields := &draft.Struct{}
	need(c.Into(fields), all...)
	if isLogin := field != "masters"; isLogin || len(fields.Entries) > 0 { // an empty login still says how to log in
		c.Set(field, fields)
	}
}

var application = []argument{arg("ssoURL", declare.Text, "oauth2_url"), arg("appID", declare.Text, "app_id"), arg("appSecret", declare.Text, "app_secret")}

// A login is what decort_jwt gets its token with. A connection logs in by itself, and so takes that in the place of the token.
type login struct{ fields *draft.Struct }

func (s *scope) logIn(t *task) draft.Expr {
	given, gap := s.argumentsOf(&module{names: []string{t.module}, kind: decort.ClusterKind}, t)
	if gap != nil {
		return *gap
	}
	a := declare.NewArguments(s.engine, t.At, given)
	need(a, application...)
	token := draft.Handle{Value: draft.Gapf(t.At, "a token is not known offline"), Of: login{a.Fields}}
	return &draft.Struct{Entries: []*draft.Entry{{Key: "jwt", Value: token}}}
}

func connectDECORT(c *call) {
	c.Need("controller", declare.Text, "controller_url")
	switch authenticator := c.Word("", "authenticator"); authenticator {
	case "oauth2", "decs3o":
		c.grouped("oauth2", application...)
	case "legacy":
		c.grouped("legacy", arg("username", declare.Text, "user"), arg("password", declare.Text, "password"))
	case "jwt", "":
		token, _ := c.Take("jwt").(draft.Handle)
		if made, isLogin := token.Of.(login); isLogin {
			c.Set("oauth2", made.fields)
		} else {
			c.Need("jwt", declare.Text, "jwt")
		}
	default:
		c.Fail(draft.Gapf(c.At, "the authenticator %s has no counterpart", authenticator))
	}
	c.Need("verifyCert", draft.AsBool, "verify_ssl")
}

// unlessZero converts an id, of which 0 says that none is given.
func unlessZero(id draft.Expr) draft.Expr {
	if id = draft.AsNumber(id); draft.Same(id, draft.Int(0)) {
		return nil
	}
	return id
}

func optionalText(value draft.Expr) draft.Expr { return unlessEmpty(declare.Text(value)) }

// locateCluster reads the arguments that say which cluster is meant.
func (c *call) locateCluster() {
	if c.module.kind == decort.ClusterKind {
		need(c.Arguments, arg("id", unlessZero, "id"), arg("rgID", unlessZero, "rg_id"), arg("rgName", optionalText, "rg_name"),
			arg("accountID", unlessZero, "account_id"), arg("accountName", optionalText, "account_name"))
	}
}

func convertCluster(c *call) {
	running := draft.If(c.Flag(true, "started"), draft.Text("running"), draft.Text("stopped"))
	ours, isKnown := running.(draft.Text)
	if !isKnown {
		c.Fail(c.Engine.Need(c.At, running))
	}
	c.state(word{"present", string(ours)}, word{"enabled", string(ours)}, word{"disabled", "disabled"})
	c.locateCluster()
	c.Copy("description", declare.Text, "description")
	need(c.Arguments, arg("k8ciID", draft.AsNumber, "k8ci_id"), arg("networkPlugin", declare.Text, "network_plugin"))
	c.grouped("masters", arg("count", draft.AsNumber, "master_count"), arg("cpu", draft.AsNumber, "master_cpu"),
		arg("ram", draft.AsNumber, "master_ram", "master_ram_mb"), arg("disk", draft.AsNumber, "master_disk", "master_disk_gb"),
		arg("sepID", unlessZero, "master_sepid"), arg("pool", optionalText, "master_pool"), arg("chipset", declare.Text, "master_chipset"))
	need(c.Arguments, arg("workers", c.Structs(readWorkers), "workers"),
		arg("vinsID", unlessZero, "vins_id"), arg("extnetID", draft.AsNumber, "extnet_id"), arg("extnetOnly", draft.AsBool, "extnet_only"),
		arg("withLB", draft.AsBool, "with_lb"), arg("haLB", draft.AsBool, "ha_lb"), arg("additionalSANs", declare.Texts, "additionalSANs"),
		arg("initConfig", declare.AsIs, "init_conf"), arg("clusterConfig", declare.AsIs, "cluster_conf"), arg("joinConfig", declare.AsIs, "join_conf"),
		arg("kubeletConfig", declare.AsIs, "kublet_conf"), arg("kubeProxyConfig", declare.AsIs, "kubeproxy_conf"),
		arg("oidcCert", declare.Text, "oidc_cert"), arg("permanent", draft.AsBool, "permanent"))
	c.Ignore("getConfig")
}

func readWorkers(group *declare.Arguments) {
	need(group, arg("name", declare.Text, "name"), arg("count", draft.AsNumber, "num"), arg("cpu", draft.AsNumber, "cpu"),
		arg("ram", draft.AsNumber, "ram"), arg("disk", draft.AsNumber, "disk"), arg("sepID", unlessZero, "sep_id"), arg("pool", optionalText, "pool"),
		arg("labels", declare.AsIs, "labels"), arg("taints", declare.AsIs, "taints"), arg("annotations", declare.AsIs, "annotations"),
		arg("userData", declare.AsIs, "ci_user_data"), arg("chipset", declare.Text, "chipset"))
}
