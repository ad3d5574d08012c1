//! `runclass web`: the page, and the service behind it.

mod gate;
mod streams;

use super::serve::ending_signals;
use crate::failure::{Failure, Result};
use crate::service::{MAX_MESSAGE_BYTES, Service};
use crate::session::Setup;
use gate::Gate;
use std::io::Read;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;
use streams::Streams;
use tiny_http::{Header, Method, Request, Response, Server};

macro_rules! assets {
    ($($name:literal)*) => { &[$((concat!("/", $name), include_str!(concat!("../../../page/", $name)))),*] };
}

const PAGE: &str = include_str!("../../../page/index.html");

/// They are the same for everyone, so they need no token.
const ASSETS: &[(&str, &str)] = assets!(
    "style.css" "icon.svg" "main.js" "api.js" "dom.js" "tree.js" "classes.js" "details.js"
    "forms.js" "inspector.js" "graph.js" "console.js" "log.js" "streams.js"
);

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub fn run(mut setup: Setup, port: u16) -> Result<u8> {
    let files: Vec<_> = setup
        .modules
        .extract_if(.., |path| path.extension().is_some_and(|it| it == "ust"))
        .collect();
    let interrupt = setup.interrupt.clone();
    let mut service = Service::start(setup)?;
    let mut streams = Streams::new()?;
    files.iter().try_for_each(|file| streams.open(file, &mut service))?;

    let server = Server::http((Ipv4Addr::LOCALHOST, port))
        .map_err(|cause| Failure::cannot(format_args!("listen on port {port}"), cause))?;
    let gate = Gate::new(server.server_addr().to_ip().map_or(port, |address| address.port()))?;
    let mut signals = ending_signals()?;
    println!("RunClass is at {}", gate.address());

    // The service has one thread, and the next request may be the one that stops it.
    let (sender, jobs) = mpsc::channel();
    let (ender, stop) = (sender.clone(), interrupt.clone());
    thread::spawn(move || {
        signals.forever().next();
        stop.store(true, Ordering::Relaxed);
        _ = ender.send(None);
    });
    let stop = interrupt.clone();
    thread::spawn(move || {
        server.incoming_requests().for_each(|it| route(it, &gate, &stop, &sender))
    });
    while let Ok(Some(request)) = jobs.recv() {
        interrupt.store(false, Ordering::Relaxed);
        work(request, &mut service, &mut streams);
    }
    interrupt.store(false, Ordering::Relaxed);
    Ok(0)
}

fn path(request: &Request) -> &str {
    request.url().split('?').next().unwrap_or_default()
}

fn route(request: Request, gate: &Gate, stop: &AtomicBool, jobs: &Sender<Option<Request>>) {
    let asset = ASSETS.iter().find(|(name, _)| *name == path(&request));
    if let Err(reason) = gate.admit(&request, asset.is_none()) {
        return respond(request, 403, "txt", reason);
    }
    match (request.method(), path(&request), asset) {
        (Method::Get, _, Some((name, text))) => respond(request, 200, name, *text),
        (Method::Get, "/", _) => respond(request, 200, "html", PAGE),
        (Method::Post, "/stop", _) => {
            stop.store(true, Ordering::Relaxed);
            respond(request, 200, "json", "null");
        }
        (Method::Post, "/rpc" | "/streams", _) => _ = jobs.send(Some(request)),
        _ => respond(request, 404, "txt", "There is no such page."),
    }
}

fn work(mut request: Request, service: &mut Service, streams: &mut Streams) {
    if path(&request) == "/streams" {
        let name = gate::header(&request, "X-Name").map(str::to_owned);
        let opened =
            name.map_or(Ok(()), |name| streams.upload(&name, request.as_reader(), service));
        return match opened {
            Ok(()) => respond(request, 200, "json", streams.to_json()),
            Err(failure) => respond(request, 422, "txt", failure.message),
        };
    }
    let mut message = Vec::new();
    if request.as_reader().take(MAX_MESSAGE_BYTES).read_to_end(&mut message).is_ok() {
        respond(request, 200, "json", service.reply(&message).unwrap_or_default());
    }
}

/// `name` ends in the extension that tells the body's type.
fn respond(request: Request, status: u16, name: &str, body: impl Into<Vec<u8>>) {
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("json") => "application/json",
        _ => "text/plain; charset=utf-8",
    };
    let headers = [
        ("Content-Type", content_type),
        ("Content-Security-Policy", POLICY),
        ("X-Content-Type-Options", "nosniff"),
        ("Referrer-Policy", "same-origin"),
        ("Cache-Control", "no-store"),
    ];
    let headers =
        headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
    let response =
        Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
    // A browser may close its tab at any time.
    _ = request.respond(headers.fold(response, Response::with_header));
}
