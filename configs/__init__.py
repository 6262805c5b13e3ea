"""The bundled experiments: each file is a few overrides of the default config."""
