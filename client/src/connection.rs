//! Calls to the broker, which survive its restart and the rotation of its tokens.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Response, StatusCode, header};
use tokio::time::{Instant, sleep, timeout_at};

use crate::address::Address;
use crate::wire::{CALLER_HEADER, Call, Caller, Confirm, Failure, Lease, Role};
use crate::{Env, Home, Hosts};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(15);
const ESCAPED_IN_HEADER: &AsciiSet = &CONTROLS.add(b'%');
/// A request that brings down every broker that it reaches must not go on starting new ones.
const MAX_ATTEMPTS: u32 = 12;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The broker understood the request and said no.
    #[error("{0}")]
    Refused(String),
    #[error("the Synapse broker is unavailable: {0}")]
    Unavailable(String),
}

#[derive(Clone)]
pub struct Client {
    pub home: Home,
    pub caller: Caller,
    pub(crate) exe: PathBuf,
    /// All that a broker started from here gets of this environment.
    pub(crate) broker_env: Vec<(&'static str, OsString)>,
    role: Role,
    deadline: Duration,
    starts_broker: bool,
    confinement: Option<&'static str>,
    http: reqwest::Client,
}

impl Client {
    /// Acts as the operator where nothing in the environment says otherwise. The broker has the last word.
    pub fn new(env: &Env, hosts: &dyn Hosts) -> Result<Self, Error> {
        let caller = Caller {
            pid: Some(std::process::id()),
            cwd: env.cwd.as_ref().map(|cwd| cwd.to_string_lossy().into_owned()),
            agent: env.var("SYNAPSE_AGENT").map(str::to_owned),
            name: env.var("SYNAPSE_AGENT_NAME").map(str::to_owned),
            marks: hosts.marks(env, None),
            label: hosts.label(env).map(str::to_owned),
            mcp: false,
        };
        let home = Home::of(env);
        let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build();
        Ok(Self {
            role: if caller.agent.is_none() && caller.marks.is_empty() { Role::Operator } else { Role::Agent },
            broker_env: crate::launch::scrubbed(env, &home, hosts),
            exe: env.exe.clone(),
            deadline: DEFAULT_DEADLINE,
            starts_broker: true,
            confinement: hosts.confinement(env),
            http: http.map_err(|error| Error::Unavailable(error.to_string()))?,
            home,
            caller,
        })
    }

    /// Never uses the operator's token.
    pub fn as_agent(self) -> Self {
        Self { role: Role::Agent, ..self }
    }

    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Fails where no broker runs, and leaves an older one in place.
    pub fn without_starting(self) -> Self {
        Self { starts_broker: false, ..self }
    }

    pub async fn call<C: Call>(&self, call: &C) -> Result<C::Reply, Error> {
        let body = serde_json::to_vec(call).map_err(|error| Error::Refused(error.to_string()))?;
        let deadline = Instant::now() + self.deadline + call.patience();
        let attempts = async {
            let mut attempt = 0;
            loop {
                let address = self.broker().await?;
                attempt += 1;
                match self.post::<C>(&address, body.clone()).await {
                    Ok(answer) => return answer,
                    Err(why) if attempt == MAX_ATTEMPTS || self.confinement.is_some() && attempt > 1 => {
                        return Err(Error::Unavailable(format!("{why}. Run `synapse doctor`")));
                    }
                    Err(_) => sleep(Duration::from_millis((2 * attempt * attempt).into())).await,
                }
            }
        };
        let late = || Error::Unavailable("it did not answer in time. Restart it with `synapse broker stop`".into());
        timeout_at(deadline, attempts).await.unwrap_or_else(|_| Err(late())).map_err(|error| {
            match (error, self.confinement) {
                (Error::Unavailable(_), Some(confinement)) => Error::Unavailable(confinement.into()),
                (error, _) => error,
            }
        })
    }

    /// Tells the broker that what came under `lease` has been written out and flushed.
    pub async fn confirm(&self, lease: Option<Lease>) -> Result<(), Error> {
        match lease {
            Some(lease) => self.call(&Confirm { lease }).await.map(drop),
            None => Ok(()),
        }
    }

    pub(crate) async fn broker(&self) -> Result<Address, Error> {
        match Address::find(&self.home) {
            Some(address) if address.version >= crate::version() || !self.starts_broker => Ok(address),
            None if !self.starts_broker => {
                Err(Error::Unavailable("it is not running. Run `synapse broker start`".into()))
            }
            _ => self.launch().await.map_err(|error| Error::Unavailable(format!("{error:#}"))),
        }
    }

    /// The outer error is a reason to try again.
    pub(crate) async fn post<C: Call>(
        &self,
        address: &Address,
        body: Vec<u8>,
    ) -> Result<Result<C::Reply, Error>, String> {
        let request = self.request(Method::POST, address, C::VERB)?;
        let response = match checked(request.header(header::CONTENT_TYPE, "application/json").body(body)).await? {
            Ok(response) => response,
            Err(error) => return Ok(Err(error)),
        };
        let bytes = response.bytes().await.map_err(describe)?;
        let unreadable = |error| Error::Unavailable(format!("its answer is not one that this version knows ({error})"));
        Ok(serde_json::from_slice(&bytes).map_err(unreadable))
    }

    /// Reads the token afresh, since it may have been rotated.
    pub(crate) fn request(&self, method: Method, address: &Address, route: &str) -> Result<RequestBuilder, String> {
        let path = self.home.token(self.role);
        let token = fs::read_to_string(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let caller = serde_json::to_string(&self.caller).map_err(|error| error.to_string())?;
        Ok(self
            .http
            .request(method, format!("{}/v1/{route}", address.url))
            .bearer_auth(token.trim())
            .header(CALLER_HEADER, utf8_percent_encode(&caller, ESCAPED_IN_HEADER).to_string()))
    }
}

/// Sends `request`. The outer error is a reason to try again.
pub(crate) async fn checked(request: RequestBuilder) -> Result<Result<Response, Error>, String> {
    let response = request.send().await.map_err(describe)?;
    let status = response.status();
    if status.is_success() {
        return Ok(Ok(response));
    }
    let body = response.bytes().await.map_err(describe)?;
    let why = serde_json::from_slice(&body).map_or_else(|_| status.to_string(), |failure: Failure| failure.error);
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::SERVICE_UNAVAILABLE => Err(why),
        _ if status.is_client_error() => Ok(Err(Error::Refused(why))),
        _ => Ok(Err(Error::Unavailable(why))),
    }
}

fn describe(error: reqwest::Error) -> String {
    anyhow::Error::new(error).root_cause().to_string()
}
