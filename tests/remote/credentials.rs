//! Brokers that want TLS and credentials. `remote/src/nats.rs` tests the rule for other hosts.

use crate::{connect, fails, new_shelf, number, serve, serve_command};
use metart_remote::ErrorKind;
use metart_tests::{Nats, Scratch, Server};
use nkeys::KeyPair;
use serde_json::{Value, json};

const CERTIFICATES: &str = r#"
    new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$1" -keyout "$1.key" -out "$1.pem" "${@:2}"; }
    new ca && new stranger
    for name in broker client; do
        new $name -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
    done
"#;

/// A broker that speaks only TLS, with a certificate of `ca.pem`.
fn secure_broker(scratch: &Scratch, in_tls: &str, more: &str) -> Nats {
    scratch.run("bash").args(["-ec", CERTIFICATES]).succeeds();
    let [cert, key, ca] = ["broker.pem", "broker.key", "ca.pem"].map(|it| scratch.join(it));
    Nats::configured(
        1,
        &format!(
            "tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}\n{in_tls} }}\n{more}"
        ),
    )
}

#[test]
fn a_password_goes_over_tls_and_is_shown_nowhere() {
    let scratch = Scratch::new();
    let nats =
        secure_broker(&scratch, "", r#"authorization { user: ada, password: "s3cret/word" }"#);
    let (address, ca) = (nats.url("depot"), scratch.join("ca.pem"));
    let command = |password| {
        serve_command(&scratch, &address)
            .env("NATS_CA", &ca)
            .env("NATS_USER", "ada")
            .env("NATS_PASSWORD", password)
    };
    command("s3cret/wrong").fails().says("credentials").omits("s3cret");
    let with = |secret: &str, ca: &str| {
        format!(
            "{}?ca={}",
            address.replace("//", &format!("//{secret}")),
            scratch.join(ca).display()
        )
    };
    serve_command(&scratch, &with("ada:s3cret%2Fword@", "ca.pem"))
        .fails()
        .says("NATS_PASSWORD")
        .omits("s3cret");

    let _server = Server::start(command("s3cret/word"));
    let remote = connect(&with("ada:s3cret%2Fword@", "ca.pem")).unwrap();
    assert!(!format!("{:?}", new_shelf(&remote)).contains("s3cret"));
    assert!(!remote.call("depot::hasVariable", ("NATS_PASSWORD",)).unwrap().get::<bool>().unwrap());
    fails(connect(&with("", "ca.pem")), ErrorKind::Denied, "credentials");
    fails(connect(&with("ada:s3cret%2Fword@", "stranger.pem")), ErrorKind::Denied, "NATS_CA");
    fails(connect(&with("ada:s3cret%2Fword@", "none.pem")), ErrorKind::Io, "none.pem");
}

#[test]
fn a_certificate_can_be_the_credentials() {
    let scratch = Scratch::new();
    let nats = secure_broker(&scratch, "verify: true", "");
    let folder = scratch.path().display();
    let address = |name| {
        format!(
            "{}?ca={folder}/ca.pem&cert={folder}/{name}.pem&key={folder}/{name}.key",
            nats.url("depot")
        )
    };
    let _server = serve(&scratch, &address("client"), &[]);
    assert_eq!(number(&new_shelf(&connect(&address("client")).unwrap()), "count"), 1);
    assert!(connect(&address("stranger")).is_err());
}

#[test]
fn tls_is_never_given_up_for_a_broker_that_lacks_it() {
    let (scratch, nats) = (Scratch::new(), Nats::configured(1, "authorization { token: s3cret }"));
    let _server =
        Server::start(serve_command(&scratch, &nats.url("depot")).env("NATS_TOKEN", "s3cret"));
    assert!(connect(&nats.url("depot").replace("nats://", "nats://s3cret@")).is_ok());
    assert!(connect(&nats.url("depot").replace("nats://", "tls://s3cret@")).is_err());
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, kind: &str) -> String {
    let encode = |bytes: &[u8]| data_encoding::BASE64URL_NOPAD.encode(bytes);
    let limits = json!({ "subs": -1, "data": -1, "payload": -1, "conn": -1 });
    let nats = json!({ "type": kind, "version": 2, "limits": limits, "subs": -1, "data": -1, "payload": -1 });
    let claims = json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats });
    let parts = [json!({ "typ": "JWT", "alg": "ed25519-nkey" }), claims];
    let signed = parts.map(|it: Value| encode(it.to_string().as_bytes())).join(".");
    format!("{signed}.{}", encode(&issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
fn a_key_or_a_creds_file_is_accepted() {
    let (scratch, operator, user) = (Scratch::new(), KeyPair::new_operator(), KeyPair::new_user());
    let (seed, accounts) = (user.seed().unwrap(), [(); 2].map(|()| KeyPair::new_account()));
    let known = accounts
        .each_ref()
        .map(|it| format!("{}: {}", it.public_key(), jwt(&operator, it, "account")));
    let trusting = format!(
        "operator: {}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload {{ {} }}",
        jwt(&operator, &operator, "operator"),
        accounts[0].public_key(),
        known.join("\n")
    );
    let block = |name, text: &str| {
        format!("-----BEGIN {name}-----\r\n{text}\r\n------END {name}------\r\n\r\n")
    };
    let creds =
        block("NATS USER JWT", &jwt(&accounts[1], &user, "user")) + &block("USER NKEY SEED", &seed);
    let listing = format!("authorization {{ users: [{{ nkey: {} }}] }}", user.public_key());
    for (config, option, text) in
        [(listing, "nkey", format!("{seed}\r\n")), (trusting, "creds", creds)]
    {
        let (nats, file) = (Nats::configured(1, &config), scratch.write(option, text));
        let command = serve_command(&scratch, &nats.url("depot"));
        let _server = Server::start(command.env(&format!("NATS_{}", option.to_uppercase()), &file));
        let remote =
            connect(&format!("{}?{option}={}", nats.url("depot"), file.display())).unwrap();
        assert_eq!(number(&new_shelf(&remote), "count"), 1);
        fails(connect(&nats.url("depot")), ErrorKind::Denied, "credentials");
    }
}
