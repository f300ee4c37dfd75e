"""Single sign-on by OpenID Connect. Its modules need the extra `sso`."""
