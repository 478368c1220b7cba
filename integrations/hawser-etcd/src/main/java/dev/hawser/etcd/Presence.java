package dev.hawser.etcd;

import dev.hawser.HawserException;
import io.etcd.jetcd.KeyValue;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Maintains this node's own etcd lease and entry, and decides whether another member's missing entry can be trusted. If
 * this node could not renew in time, the fault may be etcd's, and then every member's lease has run out. So a missing
 * entry proves nothing until the others have had one time to live to publish themselves again.
 */
final class Presence {
    private final Settings settings;
    private final Events events;
    private final MemberValue memberValue;
    private long lease;
    private long renewedNs;
    private long doubtEndsNs = System.nanoTime();
    private boolean published;
    private boolean everPublished;

    /** Whether the entry was seen to go, and etcd has not been asked since whether the lease went with it. */
    private boolean suspect;

    /** Whether the last write ended in an error. etcd may have applied it all the same. */
    private boolean unanswered;

    private @Nullable HawserException conflict;

    Presence(Settings settings, Events events) {
        this.settings = settings;
        this.events = events;
        this.memberValue = new MemberValue(new SecureRandom().nextLong(), settings.addresses());
    }

    /** Returns how long {@link #renew} can wait; zero or less if it is due. */
    long dueInNs() {
        return lease == 0 || suspect ? 0 : renewedNs + settings.beatNs() - System.nanoTime();
    }

    boolean trustsAbsences() {
        long nowNs = System.nanoTime();
        return !suspect && !isLate(nowNs) && nowNs - doubtEndsNs >= 0;
    }

    /** Returns the failure to report if another entry has this node's name. */
    Optional<HawserException> conflict() {
        return Optional.ofNullable(conflict);
    }

    /** Records what a listing or the watch reports for this node's name. */
    void observe(Entry own) {
        if (!(own instanceof Entry.Valid valid && valid.memberValue().equals(memberValue))) {
            suspect |= published || own instanceof Entry.Absent;
            published = false;
        }
    }

    void renew(Etcd etcd) throws HawserException, InterruptedException {
        boolean kept = lease != 0 && etcd.keepAlive(lease);
        if (!kept) {
            published = false;
            lease = 0;
            lease = etcd.grant();
        }
        long nowNs = System.nanoTime();
        if (everPublished && (!kept || isLate(nowNs))) {
            doubtEndsNs = nowNs + settings.timeToLive().toNanos();
        }
        renewedNs = nowNs;
        suspect = !published;
        if (!published) {
            publish(etcd);
        }
        suspect = false;
    }

    boolean hasLease() {
        return lease != 0;
    }

    void withdraw(Etcd etcd) throws HawserException, InterruptedException {
        etcd.revoke(lease);
        lease = 0;
    }

    /**
     * Returns whether the last renewal is more than two renewal intervals old. An outage that expires the lease of a
     * member that renews on time lasts at least three.
     */
    private boolean isLate(long nowNs) {
        return nowNs - renewedNs > 2 * settings.beatNs();
    }

    private void publish(Etcd etcd) throws HawserException, InterruptedException {
        byte[] value = memberValue.toBytes();
        boolean mayHaveWritten = unanswered;
        unanswered = true;
        Optional<KeyValue> other = etcd.putOwnIf(0, value, lease);
        boolean ownLease = other.filter(found -> found.getLease() == lease).isPresent();
        boolean ownValue = other.filter(found -> Arrays.equals(found.getValue().getBytes(), value))
                .isPresent();
        // The watch can report a deletion after the entry has already been written again.
        boolean intact = ownLease && ownValue;
        if (ownLease != ownValue) {
            other = etcd.putOwnIf(other.orElseThrow().getModRevision(), value, lease);
        }
        unanswered = false;
        if (intact || other.isEmpty()) {
            if (everPublished && (!intact || mayHaveWritten)) {
                events.emit(new Membership.Republished());
            }
            published = true;
            everPublished = true;
            conflict = null;
        } else if (conflict == null) {
            conflict = nameTakenBy(other.get());
            if (everPublished) {
                events.emit(new Membership.NameTaken(conflict));
            }
        }
    }

    private HawserException nameTakenBy(KeyValue other) {
        return new HawserException.Refused(
                "the name '" + settings.name() + "' is taken under " + settings.prefix()
                        + (other.getLease() == 0
                                ? " by a key that has no etcd lease: delete that key"
                                : " by the holder of etcd lease " + Long.toHexString(other.getLease())
                                        + ": choose another, or if that member has died, wait for its time to live"),
                null);
    }
}
