//! Pieces that arrive in a burst are passed on together. A write costs more than all else that is
//! done with a piece, here and at each hop to the caller.

use std::{future::pending, pin::Pin, time::Duration};

use tokio::time::{Instant, Sleep, sleep_until};

/// A piece that follows another this closely is in a burst. Any other is passed on at once.
const GAP: Duration = Duration::from_millis(5);
/// No piece waits longer. That is about one frame of a screen.
const LONGEST_WAIT: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Burst {
    last_piece: Option<Instant>,
    /// When the pieces that wait must go, if any do.
    due: Option<Pin<Box<Sleep>>>,
}

impl Burst {
    /// Notes a piece, and says whether it should wait for the next.
    pub fn goes_on(&mut self) -> bool {
        let now = Instant::now();
        self.last_piece.replace(now).is_some_and(|last| now < last + GAP) && {
            let due = self.due.get_or_insert_with(|| Box::pin(sleep_until(now + LONGEST_WAIT)));
            // The last piece that is likely to come in time takes the others, and saves a wake-up.
            now + GAP < due.deadline()
        }
    }

    /// Ends only if pieces are waiting, when their time is up.
    pub async fn overdue(&mut self) {
        match &mut self.due {
            Some(due) => due.await,
            None => pending().await,
        }
    }

    pub fn passed(&mut self) {
        self.due = None;
    }
}
