//! The two secrets that clients present.

use std::fs;

use anyhow::Result;
use subtle::ConstantTimeEq;
use synapse_client::Home;
use synapse_client::wire::Role;

const PREFIX: &str = "syn_";
const SECRET_BYTES: usize = 24;

#[derive(Clone)]
pub struct Tokens {
    agent: String,
    operator: String,
}

impl Tokens {
    /// Makes those that are missing, or too damaged to be secret.
    pub fn load(home: &Home) -> Result<Self> {
        let load = |role| {
            let stored = fs::read_to_string(home.token(role)).unwrap_or_default().trim().to_owned();
            if stored.len() >= PREFIX.len() + 2 * SECRET_BYTES { Ok(stored) } else { issue(home, role) }
        };
        Ok(Self { agent: load(Role::Agent)?, operator: load(Role::Operator)? })
    }

    /// Each token takes effect as soon as its file holds it, so a failure half way locks nobody out.
    pub fn rotate(&mut self, home: &Home) -> Result<()> {
        self.agent = issue(home, Role::Agent)?;
        self.operator = issue(home, Role::Operator)?;
        Ok(())
    }

    pub fn role_of(&self, presented: &str) -> Option<Role> {
        let is = |token: &str| bool::from(token.as_bytes().ct_eq(presented.as_bytes()));
        let is_page = || presented.split_once('.').is_some_and(|(page, _)| is(&self.signed(page)));
        is(&self.agent).then_some(Role::Agent).or((is(&self.operator) || is_page()).then_some(Role::Operator))
    }

    /// A credential for one browser. It is signed with the operator's token, so it needs no storing,
    /// gives that token away to nobody, and lasts exactly as long as that token does.
    pub fn for_page(&self) -> String {
        self.signed(&format!("page_{:016x}", rand::random::<u64>()))
    }

    fn signed(&self, page: &str) -> String {
        let signature = hmac_sha256::HMAC::mac(page, &self.operator);
        signature.iter().fold(format!("{page}."), |credential, byte| credential + &format!("{byte:02x}"))
    }
}

fn issue(home: &Home, role: Role) -> Result<String> {
    let token = rand::random::<[u8; SECRET_BYTES]>()
        .iter()
        .fold(PREFIX.to_owned(), |token, byte| token + &format!("{byte:02x}"));
    home.write(&home.token(role), token.as_bytes())?;
    Ok(token)
}
