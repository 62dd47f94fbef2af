import pytest

from gateway.toolrunner.network.addresses import is_public

PRIVATE = ["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.0.1", "169.254.1.1", "100.64.0.1"]
PRIVATE += ["192.0.0.192", "198.18.0.1", "224.0.0.1", "255.255.255.255"]


@pytest.mark.parametrize("address", PRIVATE)
def test_private_addresses_in_every_ipv6_wrapping(address):
    six_to_four = "2002:{:02x}{:02x}:{:02x}{:02x}::1".format(*map(int, address.split(".")))
    forms = [address, f"::ffff:{address}", f"64:ff9b::{address}", f"::{address}", six_to_four]
    assert not any(map(is_public, forms))


@pytest.mark.parametrize("address", ["::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1", "2001::1"])
def test_private_ipv6(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2a00:1450::1", "64:ff9b::93.184.216.34"])
def test_public(address):
    assert is_public(address)
