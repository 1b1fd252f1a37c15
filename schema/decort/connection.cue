// How to reach a DECORT (Basis Dynamix) cloud. Set one of oauth2, jwt and legacy; with none, the first whose DECORT_* variables are set is used.
// A credential that is left to its variable goes only to the servers that DECORT_CONTROLLER_URL and DECORT_OAUTH2_URL name.
#Spec: {
	// The controller's URL. By default $DECORT_CONTROLLER_URL.
	controller?: string @locates() @also(controller_url, url, address, endpoint)
	// Log in at the SSO as an application. The token is renewed as needed.
	oauth2?: {
		// The SSO's URL. By default $DECORT_OAUTH2_URL.
		ssoURL?: string @also(oauth2_url)
		// The application's id. By default $DECORT_APP_ID.
		appID?: string
		// The application's secret, as a secret reference. By default $DECORT_APP_SECRET.
		appSecret?: string
	} @also(authenticator, decs3o, ssoURL, appID, appSecret, oauth2_url, app_id, app_secret)
	// A ready token, as a secret reference. It cannot be renewed. By default $DECORT_JWT.
	jwt?: string @also(token)
	// Log in at the controller as a user. The key is renewed as needed.
	legacy?: {
		// The user's name. By default $DECORT_USER.
		username?: string @also(user)
		// The user's password, as a secret reference. By default $DECORT_PASSWORD.
		password?: string
	} @also(user, username, password)
	// Check the certificates of the controller and the SSO.
	verifyCert?: bool @default(true) @also(verify_ssl, insecure, allow_unverified_ssl)
	// The authorities to trust in place of the system's: a path, which may start with ~, or the PEM text.
	caCert?: string @also(ca_file, caFile)
}
