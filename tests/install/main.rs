//! Every way to get metart and to build with it, outside the checkout.

mod cmake;
mod routes;
