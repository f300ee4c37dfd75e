"""The addresses of logging in, which the guard, the routes and the provider must agree on."""

LOGIN = "/login"
SSO_START = f"{LOGIN}/sso"
SSO_CALLBACK = f"{SSO_START}/callback"
