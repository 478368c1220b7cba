package dev.hawser.etcd;

import dev.hawser.HawserException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps this node's entry in etcd, and the roster in step with etcd. Every failure is handled in the same way: a new
 * client for the next server, a fresh listing, and a watch from that listing's revision. One thread runs it at a time.
 */
final class Keeper {
    /**
     * How many servers {@link #leave} tries. A cluster of seven keeps its quorum with three down, so four reach a
     * live one.
     */
    private static final int MOST_SERVERS_AT_LEAVE = 4;

    private final Settings settings;
    private final Roster roster;
    private final Events events;
    private final Presence presence;
    private final Servers servers;
    private final Semaphore wake = new Semaphore(0);
    private volatile boolean stopping;
    private @Nullable Etcd etcd;
    private @Nullable Feed feed;
    private boolean unreachable;

    Keeper(Settings settings, Roster roster, Events events) {
        this.settings = settings;
        this.roster = roster;
        this.events = events;
        this.servers = new Servers(settings);
        this.presence = new Presence(settings, events);
    }

    /** Publishes the node and reads the members, for the first time. */
    void join(Duration timeout) throws HawserException, InterruptedException {
        long startNs = System.nanoTime();
        while (true) {
            try {
                presence.renew(connect());
                Optional<HawserException> conflict = presence.conflict();
                if (conflict.isPresent()) {
                    throw conflict.get();
                }
                step();
                servers.answered();
                return;
            } catch (HawserException.Lost | HawserException.Timeout e) {
                turnToNextServer();
                if (System.nanoTime() - startNs >= TimeUnit.NANOSECONDS.convert(timeout)) {
                    throw new HawserException.Timeout("join failed: " + e.getMessage(), e);
                }
                TimeUnit.NANOSECONDS.sleep(settings.retryNs());
            }
        }
    }

    /** Runs until {@link #stop}. */
    void run() throws InterruptedException {
        while (!stopping) {
            try {
                boolean more = step();
                recovered();
                if (!more && wake.tryAcquire(presence.dueInNs(), TimeUnit.NANOSECONDS)) {
                    wake.drainPermits();
                }
            } catch (HawserException.Closed _) {
                return;
            } catch (HawserException | RuntimeException | Error e) {
                failed(e);
            }
        }
    }

    /** Any thread may call it. */
    void stop() {
        stopping = true;
        wake.release();
    }

    /** Revokes this node's etcd lease if etcd answers, and closes the client. */
    void leave() {
        try {
            // A client that was idle when etcd restarted fails once, so a new one gets a try as well.
            int most = Math.min(servers.count(), MOST_SERVERS_AT_LEAVE) + (etcd == null ? 0 : 1);
            for (int tries = most; tries > 0 && presence.hasLease(); tries--) {
                try {
                    presence.withdraw(connect());
                } catch (HawserException e) {
                    turnToNextServer();
                    Events.log(
                            tries > 1 ? Level.DEBUG : Level.WARNING,
                            "this node's entry is left to expire: " + e.getMessage());
                }
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        } finally {
            disconnect();
        }
    }

    /** Renews the lease if that is due, and applies at most one change. Returns whether more changes may be waiting. */
    private boolean step() throws HawserException, InterruptedException {
        Etcd client = connect();
        if (presence.dueInNs() <= 0) {
            presence.renew(client);
        }
        if (feed == null) {
            feed = listAndWatch(client);
        }
        Entry change = feed.poll();
        if (change != null && isOwn(change)) {
            presence.observe(change);
        } else if (change != null) {
            roster.apply(change);
        }
        if (presence.trustsAbsences()) {
            roster.releaseMissing();
        }
        return change != null;
    }

    private Feed listAndWatch(Etcd client) throws HawserException, InterruptedException {
        Etcd.Listing listing = client.list();
        List<Entry> entries = listing.entries();
        presence.observe(entries.stream().filter(this::isOwn).findAny().orElse(new Entry.Absent(settings.name())));
        roster.replaceWith(entries.stream().filter(entry -> !isOwn(entry)).toList());
        return client.watchAfter(listing.revision(), wake::release);
    }

    private boolean isOwn(Entry entry) {
        return entry.name().equals(settings.name());
    }

    private void failed(Throwable error) throws InterruptedException {
        try {
            turnToNextServer();
            HawserException cause =
                    error instanceof HawserException typed ? typed : Failures.of("could not follow etcd", error);
            Events.log(Level.DEBUG, String.valueOf(cause.getMessage()));
            if (!unreachable && servers.areUnreachable()) {
                events.emit(new Membership.Unreachable(cause));
                unreachable = true;
            }
        } catch (OutOfMemoryError _) {
            // The next failure reports the outage.
        }
        wake.drainPermits();
        if (!stopping) {
            var _ = wake.tryAcquire(settings.retryNs(), TimeUnit.NANOSECONDS);
        }
    }

    private void recovered() {
        if (unreachable) {
            events.emit(new Membership.Reachable());
            unreachable = false;
        }
        servers.answered();
    }

    private void turnToNextServer() {
        disconnect();
        servers.failed();
    }

    private Etcd connect() throws HawserException {
        if (etcd == null) {
            try {
                etcd = new Etcd(settings, servers);
            } catch (Throwable e) {
                throw Failures.of("could not make a client for etcd", e);
            }
        }
        return etcd;
    }

    private void disconnect() {
        Etcd old = etcd;
        etcd = null;
        feed = null;
        if (old != null) {
            old.close();
        }
    }
}
