"""Everything that works without Qt. Internal: scripts use the names that `rollscope` itself exports."""
