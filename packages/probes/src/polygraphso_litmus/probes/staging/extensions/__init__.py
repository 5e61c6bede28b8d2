"""Desktop extensions: `.mcpb` files, once called `.dxt`, and their unpacked folders."""
