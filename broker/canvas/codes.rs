//! One-time codes. An address ends up in a browser's history, so it carries one of these and no credential.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use subtle::ConstantTimeEq;

use crate::state::{MINUTE, Ms};

/// Long enough to forward a port and paste the address elsewhere.
const GOOD_FOR: Ms = 5 * MINUTE;
const MAX_OPEN: usize = 32;

#[derive(Clone, Default)]
pub struct Codes(Arc<Mutex<VecDeque<Issued>>>);

struct Issued {
    code: String,
    /// Made with the code, so that rotating the tokens spoils both.
    credential: String,
    at: Ms,
}

impl Codes {
    pub fn issue(&self, credential: String, now: Ms) -> String {
        let code = format!("{:032x}", rand::random::<u128>());
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.truncate(MAX_OPEN - 1);
        open.push_front(Issued { code: code.clone(), credential, at: now });
        code
    }

    /// The credential that `code` stands for, the first time that it is shown.
    pub fn redeem(&self, code: &str, now: Ms) -> Option<String> {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|issued| (now - issued.at).abs() < GOOD_FOR);
        let index = open.iter().position(|issued| issued.code.as_bytes().ct_eq(code.as_bytes()).into())?;
        open.remove(index).map(|issued| issued.credential)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_works_once() {
        let codes = Codes::default();
        let (first, second) = (codes.issue("a".into(), 0), codes.issue("b".into(), 0));
        assert_eq!(codes.redeem("", 1), None);
        assert_eq!(codes.redeem(&first, 1).as_deref(), Some("a"));
        assert_eq!(codes.redeem(&first, 1), None);
        assert_eq!(codes.redeem(&second, 1).as_deref(), Some("b"));
    }

    #[test]
    fn a_code_expires_whichever_way_the_clock_goes() {
        for (now, works) in [(GOOD_FOR - 1, true), (GOOD_FOR, false), (-GOOD_FOR, false)] {
            let codes = Codes::default();
            let code = codes.issue("a".into(), 0);
            assert_eq!(codes.redeem(&code, now).is_some(), works, "at {now}");
        }
    }
}
