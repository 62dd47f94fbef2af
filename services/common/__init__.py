"""What every service needs: config, storage, RPC, logs and texts."""
