"""The Faust app: intake, journal, scheduler agent, tables and HTTP."""
