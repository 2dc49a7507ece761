//! What the templates show, with every decision made.

mod call;
mod card;
mod header;
mod look;
mod overview;
mod section;

pub(crate) use self::card::Card;
pub(crate) use self::header::Header;
pub(crate) use self::overview::Overview;
