//! The value of `--queue`. It may hold a password, so neither it nor any error shows its text.

use std::fmt;
use std::str::FromStr;

use async_nats::ServerAddr;
use percent_encoding::percent_decode_str;
use url::Url;

/// One or more servers of one NATS cluster. It displays without its login.
#[derive(Clone)]
pub struct Address {
    pub(super) servers: Vec<ServerAddr>,
    /// A user and a password, or a token.
    pub(super) login: Option<(String, Option<String>)>,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected nats://[USER:PASSWORD@]HOST[:PORT], or the same with tls://; \
            in a password, write / ? # , as %2F %3F %23 %2C";
        let mut address = Self { servers: Vec::new(), login: None };
        for part in text.split(',').map(str::trim) {
            let url = match part.contains("://") {
                true => Url::parse(part),
                false if text.contains(',') => return Err(EXPECTED),
                false => Url::parse(&format!("nats://{part}")),
            };
            // What follows the host is the rest of a password whose start was taken for one.
            let is_server = |url: &Url| {
                ["nats", "tls"].contains(&url.scheme())
                    && url.host_str().is_some_and(|host| !host.is_empty())
                    && ["", "/"].contains(&&url[url::Position::BeforePath..])
            };
            let mut url = url.ok().filter(is_server).ok_or(EXPECTED)?;
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            if !url.username().is_empty() {
                address.login = Some((decoded(url.username()), url.password().map(decoded)));
            }
            url.set_username("").and(url.set_password(None)).map_err(|()| EXPECTED)?;
            address.servers.push(ServerAddr::from_url(url).map_err(|_| EXPECTED)?);
        }
        Ok(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.servers.iter().map(ServerAddr::as_url_str).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn login_is_taken_out_of_the_address() {
        let address: Address = "nats://ann:p%2Fw@a.test:4000, tls://b.test".parse().unwrap();
        assert_eq!(address.to_string(), "nats://a.test:4000,tls://b.test");
        assert_eq!(address.login, Some(("ann".into(), Some("p/w".into()))));
        assert_eq!("token@a.test".parse::<Address>().unwrap().login, Some(("token".into(), None)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_part_of_a_password_is_shown_however_it_is_written(password in "[7z/?#@:,%]{1,6}") {
            if let Ok(address) = format!("nats://ann:{password}@a.test").parse::<Address>() {
                prop_assert_eq!(format!("{address} {address:?}"), "nats://a.test nats://a.test");
            }
        }
    }
}
