//! Which addresses belong to the operator and not to the public web.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::{IpNet, Ipv6Net};
use url::Host;

/// From IANA's special-purpose address registries: this host, private use, shared address space,
/// link-local (which holds cloud metadata services), multicast and reserved.
const NETWORKS: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
    192.0.0.0/24 192.168.0.0/16 224.0.0.0/3 ::/96 fc00::/7 fe80::/9 ff00::/8 64:ff9b:1::/48";

/// Names that never lead to the public web, with everything under them.
pub const PRIVATE_NAMES: [&str; 5] = ["localhost", "localdomain", "local", "internal", "home.arpa"];

/// The private ranges, with the IPv6 addresses that are mapped or translated to private IPv4 ones.
pub fn private_networks() -> &'static [IpNet] {
    static ALL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
        let mut all: Vec<IpNet> =
            NETWORKS.split(' ').map(|net| net.parse().expect("a valid range")).collect();
        for net in all.clone() {
            let IpNet::V4(net) = net else { continue };
            for prefix in
                [Ipv4Addr::UNSPECIFIED.to_ipv6_mapped(), Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0)]
            {
                let start = Ipv6Addr::from(prefix.to_bits() | u128::from(net.addr().to_bits()));
                all.push(Ipv6Net::new_assert(start, 96 + net.prefix_len()).into());
            }
        }
        all
    });
    &ALL
}

pub fn is_private(address: IpAddr) -> bool {
    private_networks().iter().any(|network| network.contains(&address))
}

/// Whether a host is private on its face, with nothing resolved.
pub fn is_private_host(host: &str) -> bool {
    match Host::parse(host) {
        Ok(Host::Ipv4(address)) => is_private(address.into()),
        Ok(Host::Ipv6(address)) => is_private(address.into()),
        Ok(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            let is_under = |suffix: &&str| name.strip_suffix(suffix).is_some_and(|rest| rest.ends_with('.'));
            !name.contains('.') || PRIVATE_NAMES.iter().any(is_under)
        }
        Err(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_private_host_is_private() {
        let hosts = "localhost a.localhost. LOCALHOST printer nas.local 127.1 0x7f000001 0 10.1.2.3 172.31.0.1 \
            192.168.0.1 169.254.169.254 100.64.0.1 [::1] [::] [fd00::1] [fe80::1] [::ffff:127.0.0.1] \
            [64:ff9b::10.0.0.1]";
        for host in hosts.split(' ') {
            assert!(is_private_host(host), "{host}");
        }
    }

    #[test]
    fn public_hosts_are_not_private() {
        for host in
            "example.com notlocalhost.test localhost.example 172.32.0.1 [2001:db8::1] [64:ff9b::1.2.3.4]"
                .split(' ')
        {
            assert!(!is_private_host(host), "{host}");
        }
    }
}
