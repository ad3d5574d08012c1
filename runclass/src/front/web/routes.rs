//! The server's addresses. Each request has a thread of its own.

use super::auth::{Auth, header};
use super::shared::{Job, Shared};
use crate::service::MAX_MESSAGE_BYTES;
use serde::Deserialize;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::time::Duration;
use tiny_http::{Header, Method, Request, Response};
use tungstenite::protocol::{Role, WebSocket};

macro_rules! assets {
    ($($name:literal)*) => { &[$((concat!("/", $name), include_str!(concat!("../../../page/", $name)))),*] };
}

const PAGE: &str = include_str!("../../../page/index.html");

/// They are the same for everyone, so they need no token.
const ASSETS: &[(&str, &str)] = assets!(
    "style.css" "icon.svg" "main.js" "api.js" "session.js" "dom.js" "tree.js" "classes.js" "details.js"
    "forms.js" "inspector.js" "editor.js" "graph.js" "console.js" "log.js" "streams.js"
);

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const MAX_FILE_BYTES: u64 = 2 << 30;

/// A tab that has closed is noticed at the next message, so one is sent at least this often.
const HEARTBEAT: Duration = Duration::from_secs(20);

pub struct Routes {
    pub auth: Auth,
    pub shared: Arc<Shared>,
    pub catalogue: String,
}

/// The first line of a job's request. A file's bytes follow it.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum JobRequest {
    Statement { statement: String, keep_as: Option<String> },
    Open { file: String },
    Record,
    Replay { file: Option<String> },
}

impl Routes {
    pub fn answer(&self, mut request: Request) {
        let path = request.url().split('?').next().unwrap_or_default().to_owned();
        let asset = ASSETS.iter().find(|(name, _)| *name == path);
        if let Err(reason) = self.auth.check(&request, asset.is_none()) {
            return respond(request, 403, "txt", reason);
        }
        let body = match (request.method(), &*path, asset) {
            (Method::Get, _, Some((name, text))) => return respond(request, 200, name, *text),
            (Method::Get, "/", _) => return respond(request, 200, "html", PAGE),
            (Method::Get, "/transcript", _) => return self.push(request),
            (Method::Post, "/catalogue", _) => Ok(Some(self.catalogue.clone().into())),
            (Method::Post, "/rpc", _) => {
                read(request.as_reader(), MAX_MESSAGE_BYTES).map(|it| self.shared.ask(it))
            }
            (Method::Post, "/jobs", _) => {
                job(request.as_reader()).map(|it| Some(self.shared.submit(it).to_string().into()))
            }
            (Method::Post, "/stop", _) => {
                serde_json::from_reader(request.as_reader().take(MAX_MESSAGE_BYTES))
                    .map(|id| self.shared.stop(id))
                    .map(|()| Some("null".into()))
                    .map_err(Into::into)
            }
            _ => return respond(request, 404, "txt", "There is no such page."),
        };
        match body {
            Ok(Some(body)) => respond(request, 200, "json", body),
            // The page asks again when the job has ended. A browser would log an error status.
            Ok(None) => respond(request, 204, "json", ""),
            Err(cause) => respond(request, 400, "txt", cause.to_string()),
        }
    }

    /// Sends the transcript, and then each change. Unlike a request that stays open, a WebSocket
    /// takes none of the six connections that all of a browser's tabs share.
    fn push(&self, request: Request) {
        let key = header(&request, "Sec-WebSocket-Key").map(str::as_bytes);
        let accept = key.map(tungstenite::handshake::derive_accept_key);
        let Some(accept) =
            accept.and_then(|it| Header::from_bytes("Sec-WebSocket-Accept", it).ok())
        else {
            return respond(request, 400, "txt", "This is a WebSocket.");
        };
        let stream = request.upgrade("websocket", Response::empty(101).with_header(accept));
        let (mut socket, mut seen) = (WebSocket::from_raw_socket(stream, Role::Server, None), None);
        loop {
            let (update, version) = self.shared.update_since(seen, HEARTBEAT);
            if socket.send(update.into()).is_err() {
                return;
            }
            seen = Some(version);
        }
    }
}

fn read(body: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match body.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        true => Err(io::Error::other(format!("the page takes at most {} MB at once", limit >> 20))),
        false => Ok(bytes),
    }
}

fn job(body: &mut dyn Read) -> io::Result<Job> {
    let (mut body, mut line) = (BufReader::new(body), Vec::new());
    body.by_ref().take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)?;
    Ok(match serde_json::from_slice(&line)? {
        JobRequest::Statement { statement, keep_as } => Job::Statement { statement, keep_as },
        JobRequest::Open { file } => Job::Open { file, bytes: read(body, MAX_FILE_BYTES)? },
        JobRequest::Record => Job::Record,
        JobRequest::Replay { file: None } => Job::Replay(None),
        JobRequest::Replay { file: Some(file) } => {
            Job::Replay(Some((file, read(body, MAX_FILE_BYTES)?)))
        }
    })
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
