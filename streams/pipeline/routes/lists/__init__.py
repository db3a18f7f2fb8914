"""The routes /status and /lists, as docs/routes.md has them."""
