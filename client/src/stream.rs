//! Event streams that outlast the broker's restarts.

use std::ops::ControlFlow;
use std::time::Duration;

use eventsource_stream::Eventsource;
use reqwest::Method;
use tokio::time::sleep;
use tokio_stream::StreamExt;

use crate::connection::checked;
use crate::{Client, Error};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Looking for a broker is cheap; starting one that keeps failing is not.
const START_EVERY: u32 = 30;

impl Client {
    /// Hands `each` the data of every event on `route` after sequence number `after`, until it breaks.
    /// Only a refusal ends the stream. A broker that was stopped on purpose is waited for, not restarted.
    pub async fn follow(
        &self,
        route: &str,
        after: Option<i64>,
        mut each: impl AsyncFnMut(String) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let mut last = after.map(|seq| seq.to_string());
        let mut failures = 0;
        loop {
            // The first failure may be a handover, which needs no help.
            let start = failures % START_EVERY == 2 && !self.home.stopped().exists();
            let client = if start { self.clone() } else { self.clone().without_starting() };
            if let Some(response) = client.open(route, last.as_deref()).await? {
                failures = 0;
                let mut events = response.bytes_stream().eventsource();
                while let Some(Ok(event)) = events.next().await {
                    if !event.id.is_empty() {
                        last = Some(event.id);
                    }
                    if each(event.data).await.is_break() {
                        return Ok(());
                    }
                }
            }
            sleep(LONGEST_PAUSE.min(FIRST_PAUSE * (1 << failures.min(8)))).await;
            failures += 1;
        }
    }

    /// `None` where trying again may help.
    async fn open(&self, route: &str, last: Option<&str>) -> Result<Option<reqwest::Response>, Error> {
        let Ok(address) = self.broker().await else { return Ok(None) };
        let Ok(mut request) = self.request(Method::GET, &address, route) else { return Ok(None) };
        if let Some(last) = last {
            request = request.header("last-event-id", last);
        }
        match checked(request).await {
            Ok(Ok(response)) => Ok(Some(response)),
            Ok(Err(refusal @ Error::Refused(_))) => Err(refusal),
            Ok(Err(Error::Unavailable(_))) | Err(_) => Ok(None),
        }
    }
}
