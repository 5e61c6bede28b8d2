"""Container images: fetched with skopeo, checked, and unpacked with umoci. No daemon is used."""
