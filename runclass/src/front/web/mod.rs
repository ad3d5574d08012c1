//! `runclass web`: the page, and the session behind it.
//!
//! ```text
//! tabs ──requests──▶ routes ──▶ shared ──tasks──▶ session thread
//!   ▲                              │
//!   └────────── transcript ────────┘
//! ```

mod auth;
mod routes;
mod session_thread;
mod shared;
mod streams;
mod transcript;

use super::serve::ending_signals;
use crate::failure::{Failure, Result};
use crate::session::Setup;
use auth::Auth;
use routes::Routes;
use session_thread::SessionThread;
use shared::{Job, Shared};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::thread;
use tiny_http::Server;

pub fn run(mut setup: Setup, port: u16) -> Result<u8> {
    let shared = Arc::new(Shared::new(setup.interrupt.clone()));
    for path in setup.modules.extract_if(.., |path| path.extension().is_some_and(|it| it == "ust"))
    {
        let bytes = std::fs::read(&path)
            .map_err(|cause| Failure::cannot(format_args!("open {}", path.display()), cause))?;
        shared.submit(Job::Open { file: path.to_string_lossy().into_owned(), bytes });
    }
    let mut session = SessionThread::start(setup, shared.clone())?;

    let server = Server::http((Ipv4Addr::LOCALHOST, port))
        .map_err(|cause| Failure::cannot(format_args!("listen on port {port}"), cause))?;
    let auth = Auth::new(server.server_addr().to_ip().map_or(port, |address| address.port()))?;
    let routes = Arc::new(Routes { auth, shared: shared.clone(), catalogue: session.catalogue()? });
    let mut signals = ending_signals()?;
    println!("RunClass is at {}", routes.auth.address());

    // A second signal stops a destructor that hangs.
    thread::spawn(move || signals.forever().for_each(|_| shared.end()));
    thread::spawn(move || {
        for request in server.incoming_requests() {
            let routes = routes.clone();
            thread::spawn(move || routes.answer(request));
        }
    });
    session.serve();
    Ok(0)
}
