"""What systemd does for an installed gateway, for `gateway run`. It idles all day: standard library only."""
