//! Where a server or a replica's log is: a path, or a name on a NATS broker.
//!
//! Invariant: no message and no printed form holds a password or a token.

use crate::error::error;
use metart::{Error, Result};
use percent_encoding::percent_decode_str;
use std::ffi::OsStr;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

const DEFAULT_PORT: u16 = 4222;
const MAX_NAME_LEN: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Path(PathBuf),
    Nats(NatsAddress),
}

/// `nats://HOST:PORT,.../NAME?ca=FILE&...`, or `tls://` to demand TLS of a broker on loopback too.
#[derive(Clone, PartialEq)]
pub struct NatsAddress {
    /// The hosts and ports of one cluster.
    pub brokers: Vec<(String, u16)>,
    /// Letters, digits, `-` and `_`, so it can be part of a subject or of a stream's name.
    pub name: String,
    pub(crate) demands_tls: bool,
    pub(crate) credentials: Box<Credentials>,
}

/// What proves a client to a broker, and the broker to it.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Credentials {
    pub user: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    /// A `.creds` file, with a JWT and its seed.
    pub creds: Option<PathBuf>,
    /// A file with an NKey's seed.
    pub nkey: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub ca: Option<PathBuf>,
}

impl Address {
    /// Anything without `://` is a path.
    pub fn parse(text: impl AsRef<OsStr>) -> Result<Address> {
        let text = text.as_ref();
        match text.to_string_lossy().split_once("://") {
            Some((scheme @ ("nats" | "tls"), rest)) => {
                NatsAddress::parse(rest, scheme == "tls").map(Address::Nats)
            }
            Some(_) => Err(invalid("only `nats://` and `tls://` are known")),
            None if text.is_empty() => Err(invalid("it is empty")),
            None => Ok(Address::Path(text.into())),
        }
    }

    /// For an argument of a command, which every user of the machine can read.
    pub fn parse_argument(text: impl AsRef<OsStr>) -> Result<Address> {
        match Address::parse(text)? {
            Address::Nats(NatsAddress { credentials, .. })
                if credentials.password.is_some() || credentials.token.is_some() =>
            {
                Err(error!(
                    Denied,
                    "a secret on the command line shows in the list of processes: \
                     take it out of the address, and set NATS_USER and NATS_PASSWORD, or NATS_TOKEN"
                ))
            }
            address => Ok(address),
        }
    }
}

/// It never quotes the address, since a mistyped one may have a secret anywhere.
fn invalid(cause: &str) -> Error {
    error!(Mismatch, "this is no address: {cause}. Write a path, or `nats://HOST:PORT/NAME`")
}

fn decoded(text: &str) -> Result<String> {
    let text = percent_decode_str(text).decode_utf8();
    text.map(String::from).map_err(|_| invalid("its `%` escapes are not UTF-8"))
}

fn broker(text: &str) -> Result<(String, u16)> {
    let text = text.trim_start_matches("nats://");
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, port.parse().map_err(|_| invalid("its port is no number"))?),
        None => (text, DEFAULT_PORT),
    };
    let is_name =
        !host.is_empty() && host.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
    match is_name || ip_address(host).is_some() && host.starts_with('[') {
        true => Ok((host.to_ascii_lowercase(), port)),
        false => Err(invalid("its host is no name or IP address")),
    }
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(host).parse().ok()
}

/// By its spelling alone: what a name resolves to may change between the check and the connection.
pub(crate) fn is_loopback(host: &str) -> bool {
    host == "localhost" || ip_address(host).is_some_and(|it| it.to_canonical().is_loopback())
}

impl NatsAddress {
    fn parse(text: &str, demands_tls: bool) -> Result<NatsAddress> {
        let (text, query) = text.split_once('?').unwrap_or((text, ""));
        let (secret, text) = text.rsplit_once('@').unwrap_or(("", text));
        let (brokers, name) = text.rsplit_once('/').unwrap_or((text, ""));
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || it == '-' || it == '_';
        if name.is_empty() {
            return Err(invalid("it has no name after the port"));
        } else if name.len() > MAX_NAME_LEN || !name.chars().all(is_allowed) {
            return Err(invalid("a name has up to 128 letters, digits, `-` and `_`"));
        }
        let mut credentials = Box::<Credentials>::default();
        match secret.split_once(':') {
            Some((user, password)) => {
                (credentials.user, credentials.password) =
                    (Some(decoded(user)?), Some(decoded(password)?));
            }
            None if secret.is_empty() => {}
            None => credentials.token = Some(decoded(secret)?),
        }
        for option in query.split('&').filter(|it| !it.is_empty()) {
            let (slot, file) = match option.split_once('=') {
                Some(("ca", file)) => (&mut credentials.ca, file),
                Some(("cert", file)) => (&mut credentials.cert, file),
                Some(("key", file)) => (&mut credentials.key, file),
                Some(("creds", file)) => (&mut credentials.creds, file),
                Some(("nkey", file)) => (&mut credentials.nkey, file),
                _ => {
                    return Err(invalid("its options are `ca`, `cert`, `key`, `creds` and `nkey`"));
                }
            };
            *slot = Some(decoded(file)?.into());
        }
        let brokers = brokers.split(',').map(broker).collect::<Result<_>>()?;
        Ok(NatsAddress { brokers, name: name.to_owned(), demands_tls, credentials })
    }

    pub fn is_loopback(&self) -> bool {
        self.brokers.iter().all(|(host, _)| is_loopback(host))
    }
}

impl fmt::Display for NatsAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brokers = Vec::from_iter(self.brokers.iter().map(|it| format!("{}:{}", it.0, it.1)));
        let scheme = if self.demands_tls { "tls" } else { "nats" };
        write!(f, "{scheme}://{}/{}", brokers.join(","), self.name)
    }
}

impl fmt::Debug for NatsAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Address::Path(path) => path.display().fmt(f),
            Address::Nats(address) => address.fmt(f),
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn nats(text: &str) -> NatsAddress {
        let Ok(Address::Nats(address)) = Address::parse(text) else { panic!("{text}") };
        address
    }

    #[test]
    fn an_address_is_a_path_or_a_name_on_brokers() {
        assert_eq!(Address::parse("a b/é.sock").unwrap(), Address::Path("a b/é.sock".into()));
        let address = nats("nats://[::1],localhost:7/my-tree?ca=/a%20b/ca.pem");
        assert_eq!(address.to_string(), "nats://[::1]:4222,localhost:7/my-tree");
        assert_eq!(address.credentials.ca, Some("/a b/ca.pem".into()));
    }

    #[test]
    fn no_secret_is_printed() {
        let address = nats("nats://ada:s3%2Fcret@localhost/tree");
        assert_eq!(address.credentials.password.as_deref(), Some("s3/cret"));
        assert_eq!(format!("{address:?}"), "nats://localhost:4222/tree");
        for wrong in [
            "nats://ada:s3cret/tree",
            "nats://ada:s3cret@localhost",
            "http://ada:s3cret@localhost/tree",
            "nats://localhost/tree?password=s3cret",
            "nats://localhost/s3cret.>",
            "nats://ada:s3cret@localhost/tree",
            "nats://s3cret@localhost/tree",
        ] {
            let error = Address::parse_argument(wrong).unwrap_err();
            assert!(!error.message().contains("s3cret"), "{error}");
        }
    }

    #[test]
    fn loopback_is_known_by_its_spelling() {
        for host in ["localhost", "LOCALHOST", "127.0.0.1", "127.8.9.1", "[::1]"] {
            assert!(nats(&format!("nats://{host}/a")).is_loopback(), "{host}");
        }
        let others = ["0.0.0.0", "[::]", "192.0.2.1", "localhost.example", "127.0.0.1.example"];
        for host in others.into_iter().chain(["localhost,a.example", "localhost:1@a.example"]) {
            assert!(!nats(&format!("nats://{host}/a")).is_loopback(), "{host}");
        }
    }
}
