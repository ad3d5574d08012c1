//! Checks a request's host, origin and token. The page runs native code, so only whoever has the
//! printed address may use it.

use crate::failure::{Failure, Result};
use tiny_http::Request;

pub struct Auth {
    port: u16,
    token: String,
}

impl Auth {
    pub fn new(port: u16) -> Result<Auth> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|cause| Failure::cannot("make a token", cause))?;
        Ok(Auth { port, token: format!("{:032x}", u128::from_ne_bytes(random)) })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    pub fn check(&self, request: &Request, needs_token: bool) -> Result<(), &'static str> {
        // Any port will do, since `ssh -L` may forward from another.
        let host = header(request, "Host").unwrap_or_default();
        let name =
            host.rsplit_once(':').filter(|it| it.1.parse::<u16>().is_ok()).map_or(host, |it| it.0);
        if !matches!(name, "127.0.0.1" | "localhost") {
            return Err("RunClass answers only as 127.0.0.1 or localhost.");
        }
        if header(request, "Origin")
            .is_some_and(|origin| origin.strip_prefix("http://") != Some(host))
        {
            return Err("RunClass answers only its own page.");
        }
        let mut query = request.url().split(['?', '&']).skip(1);
        let presented = query.find_map(|pair| pair.strip_prefix("token=")).unwrap_or_default();
        // Compared in constant time.
        let wrong =
            presented.bytes().zip(self.token.bytes()).fold(0, |wrong, (a, b)| wrong | (a ^ b));
        if needs_token && (presented.len() != self.token.len() || wrong != 0) {
            return Err("Open the whole address that `runclass web` printed, with its token.");
        }
        Ok(())
    }
}

pub fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.as_str())
}
