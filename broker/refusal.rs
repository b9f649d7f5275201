//! The errors that are the caller's to fix. Any other error is the broker's own, and is logged.

use std::fmt;

#[derive(Debug)]
pub enum Refusal {
    Invalid(String),
    Forbidden(String),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Invalid(why) | Self::Forbidden(why)) = self;
        f.write_str(why)
    }
}

impl std::error::Error for Refusal {}

/// Returns from the operation with a refusal, which undoes all that it has written.
macro_rules! refuse {
    ($($why:tt)*) => {
        return Err($crate::refusal::Refusal::Invalid(format!($($why)*)).into())
    };
}

macro_rules! disallow {
    ($($why:tt)*) => {
        return Err($crate::refusal::Refusal::Forbidden(format!($($why)*)).into())
    };
}

pub(crate) use {disallow, refuse};
