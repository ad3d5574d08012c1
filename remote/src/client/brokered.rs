//! A client's frames through a NATS broker.

use super::transport::{Deadline, Failure, Transport};
use crate::address::NatsAddress;
use crate::error::error;
use crate::protocol::frames::encoded;
use crate::protocol::packets::{Part, ToClient, ToServer, greeting_subject};
use crate::protocol::{Welcome, greeting};
use crate::{encoding, nats};
use async_nats::connection::State;
use async_nats::{Client, Request, RequestErrorKind, Subject};
use bytes::Bytes;
use futures_util::FutureExt;
use metart::{Error, ErrorKind, Result};
use std::time::{Duration, Instant};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// A packet with no answer for so long is sent again.
const RESEND_AFTER: Duration = Duration::from_secs(1);
/// A server that the broker does not know may only be reconnecting, for so long.
const ABSENCE_LIMIT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(25);
/// Another server of the name may have room, and a cluster needs a moment to learn of a new one.
const GREETING_TRIES: usize = 12;
const HEARTBEATS_IN_A_LEASE: u32 = 5;

pub struct Brokered {
    broker: Client,
    subject: Subject,
    heartbeat: JoinHandle<()>,
}

enum Response {
    Packet(ToClient),
    Silence,
    Nobody,
}

/// Sends one request, and waits up to `patience` for its answer.
async fn ask(
    broker: &Client,
    subject: &Subject,
    payload: Bytes,
    patience: Duration,
    deadline: &Deadline<'_>,
) -> Result<Response> {
    let request =
        broker.send_request(subject.clone(), Request::new().payload(payload).timeout(None));
    let (mut request, start) = (std::pin::pin!(request), Instant::now());
    if let Some(answer) = nats::if_soon(request.as_mut()).await {
        return response(answer);
    }
    while start.elapsed() < patience {
        if let Ok(answer) = timeout(deadline.next_wait()?, &mut request).await {
            return response(answer);
        }
    }
    Ok(Response::Silence)
}

fn response(answer: Result<async_nats::Message, async_nats::RequestError>) -> Result<Response> {
    match answer {
        Ok(message) => encoding::decode(&message.payload).map(Response::Packet),
        Err(cause) if cause.kind() == RequestErrorKind::NoResponders => Ok(Response::Nobody),
        Err(cause) => Err(error!(Disconnected, "the broker has failed: {cause}")),
    }
}

impl Brokered {
    pub fn open(
        broker: &Client,
        address: &NatsAddress,
        key: Option<&str>,
        deadline: &Deadline,
    ) -> Result<(Brokered, Welcome)> {
        let (subject, greeting) =
            (greeting_subject(&address.name, key).into(), Bytes::from(greeting(key)));
        let mut failure = match key {
            Some(_) => error!(NotFound, "nothing is published under that name"),
            None => error!(Disconnected, "no server is at {address}; is `runclass serve` running?"),
        };
        let (subject, welcome): (Subject, Welcome) = nats::block_on(async {
            for _ in 0..GREETING_TRIES {
                match ask(broker, &subject, greeting.clone(), ABSENCE_LIMIT, deadline).await? {
                    Response::Packet(ToClient::Session(subject, welcome)) => {
                        return Ok((subject.into(), encoding::decode(&welcome)?));
                    }
                    Response::Packet(ToClient::Ended(fault)) => failure = fault.into(),
                    Response::Silence => {
                        failure = error!(Timeout, "no server at {address} answers")
                    }
                    _ => {}
                }
                if failure.kind() == ErrorKind::Module {
                    break;
                }
                sleep(RETRY_PAUSE).await;
            }
            Err(failure)
        })?;
        let (beating, to, lease) = (broker.clone(), subject.clone(), welcome.lease);
        let heartbeat = nats::spawn(async move {
            loop {
                sleep(lease / HEARTBEATS_IN_A_LEASE).await;
                _ = beating.publish(to.clone(), encoded(&ToServer::Heartbeat).into()).await;
            }
        });
        Ok((Brokered { broker: broker.clone(), subject, heartbeat }, welcome))
    }

    /// Sends a packet until it is answered.
    async fn insist(
        &self,
        packet: &ToServer,
        deadline: &Deadline<'_>,
    ) -> Result<ToClient, Failure> {
        let (payload, mut absent_since) = (Bytes::from(encoded(packet)), None);
        loop {
            // What waits in the NATS library would be sent when the broker is back, perhaps too late.
            while self.broker.connection_state() != State::Connected {
                sleep(deadline.next_wait()?.min(RETRY_PAUSE)).await;
                absent_since = None;
            }
            match ask(&self.broker, &self.subject, payload.clone(), RESEND_AFTER, deadline).await? {
                Response::Packet(ToClient::Ended(fault)) => {
                    return Err(Failure::Lasting(fault.into()));
                }
                Response::Packet(answer) => return Ok(answer),
                Response::Silence => absent_since = None,
                Response::Nobody
                    if absent_since.get_or_insert_with(Instant::now).elapsed() < ABSENCE_LIMIT =>
                {
                    sleep(deadline.next_wait()?.min(RETRY_PAUSE)).await;
                }
                Response::Nobody => {
                    return Err(Failure::Lasting(error!(
                        Disconnected,
                        "the server has gone, and its objects with it"
                    )));
                }
            }
        }
    }
}

fn out_of_turn() -> Error {
    error!(Damaged, "the server has answered out of turn")
}

impl Transport for Brokered {
    fn exchange(
        &mut self,
        number: u64,
        request: &[u8],
        deadline: &Deadline,
    ) -> Result<Vec<u8>, Failure> {
        nats::block_on(async {
            let (mut sent, mut reply) = (0, Vec::new());
            loop {
                let packet = if sent < request.len() {
                    let part = Part::of(number, request, sent, self.broker.max_payload());
                    sent += part.bytes.len();
                    ToServer::Request(part)
                } else {
                    ToServer::Fetch { number, offset: reply.len() }
                };
                match self.insist(&packet, deadline).await? {
                    ToClient::Received if sent < request.len() => {}
                    ToClient::Reply(part)
                        if (part.number, part.offset) == (number, reply.len()) =>
                    {
                        reply.extend(part.bytes);
                        if reply.len() >= part.len {
                            return Ok(reply);
                        }
                    }
                    _ => return Err(out_of_turn().into()),
                }
            }
        })
    }

    fn notify(&mut self, message: &[u8]) -> bool {
        let packet = encoded(&ToServer::Notice(message.into()));
        _ = self.broker.publish(self.subject.clone(), packet.into()).now_or_never();
        false
    }

    /// It waits a moment, since the process may be about to end.
    fn close(self: Box<Self>) {
        self.heartbeat.abort();
        if self.broker.connection_state() == State::Connected {
            let (packet, deadline) = (encoded(&ToServer::Close), Deadline::new(None, None));
            _ = nats::block_on(ask(
                &self.broker,
                &self.subject,
                packet.into(),
                RESEND_AFTER,
                &deadline,
            ));
        }
    }
}
