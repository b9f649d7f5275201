//! The hours in which nothing is woken.

use std::fmt;

use jiff::civil::Time;
use serde::{Deserialize, Serialize};

/// By the clock on the wall, so that a change to or from summer time moves them with it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct QuietHours {
    from: Time,
    until: Time,
}

impl QuietHours {
    pub fn cover(self, time: Time) -> bool {
        if self.from < self.until {
            self.from <= time && time < self.until
        } else {
            self.from <= time || time < self.until
        }
    }

    pub fn end(self) -> impl fmt::Display {
        self.until.strftime("%H:%M")
    }
}

impl TryFrom<String> for QuietHours {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = |text: &str| Time::strptime("%H:%M", text.trim().replace("24:00", "00:00")).ok();
        match text.split_once(['-', '–']).and_then(|(from, until)| time(from).zip(time(until))) {
            // The same time twice is the whole day.
            Some((from, until)) => Ok(Self { from, until }),
            None => Err(format!("{text:?} is not a range of local time such as \"22:00-07:00\"")),
        }
    }
}

impl From<QuietHours> for String {
    fn from(hours: QuietHours) -> Self {
        format!("{}-{}", hours.from.strftime("%H:%M"), hours.end())
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn they_follow_the_wall_clock_across_midnight_and_clock_changes() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        for (hours, utc, quiet) in [
            ("22:00-07:00", "2027-01-10T20:59:59Z", false),
            ("22:00-07:00", "2027-01-10T21:00:00Z", true),
            ("22:00-07:00", "2027-01-11T05:59:59Z", true),
            ("22:00-07:00", "2027-01-11T06:00:00Z", false),
            // The night on which clocks go forward is an hour shorter, and the one on which they go back longer.
            ("22:00-07:00", "2027-03-28T05:00:00Z", false),
            ("22:00-07:00", "2027-10-31T05:30:00Z", true),
            ("22:00-02:30", "2027-03-28T01:00:00Z", false),
            ("9:00 - 17:00", "2027-01-10T12:00:00Z", true),
            ("00:00-24:00", "2027-01-10T12:00:00Z", true),
        ] {
            let time = utc.parse::<Timestamp>().unwrap().to_zoned_datetime(zone.clone()).time();
            assert_eq!(QuietHours::try_from(hours.to_owned()).unwrap().cover(time), quiet, "{hours} at {utc}");
        }
    }
}
