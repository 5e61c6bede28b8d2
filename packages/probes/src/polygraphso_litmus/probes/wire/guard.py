"""The former name of `address_filter`."""

from polygraphso_litmus.probes.wire.address_filter import RefusedAddressError

__all__ = ["RefusedAddressError"]
