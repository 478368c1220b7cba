package dev.hawser.etcd;

import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Node;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;

/** A membership as the application holds it, and the owner of the keeper's thread. */
final class MembershipHandle implements Membership {
    /** The keeper's calls all have deadlines, so this only bounds the wait for one that is stuck inside jetcd. */
    private static final Duration KEEPER_EXIT = Duration.ofSeconds(60);

    private static final Duration HANDLER_EXIT = Duration.ofSeconds(10);

    /** Makes the node this membership's owner, so that a closed node is not advertised. */
    private final Lease anchor;

    private final Events events;
    private final Roster roster;
    private final Keeper keeper;
    private final Thread thread;
    private volatile List<Member> lastMembers = List.of();

    private MembershipHandle(Node node, Settings settings, Consumer<Event> handler) throws HawserException {
        this.events = new Events(handler);
        this.roster = new Roster(node, events);
        this.keeper = new Keeper(settings, roster, events);
        this.thread = Thread.ofPlatform().name("hawser-etcd").daemon().unstarted(this::keep);
        this.anchor = Roster.grantUntilRevoked(node);
    }

    static Membership join(Node node, Settings settings, Consumer<Event> handler, Duration timeout)
            throws HawserException, InterruptedException {
        Objects.requireNonNull(timeout, "timeout");
        MembershipHandle membership = new MembershipHandle(node, settings, handler);
        try {
            membership.events.start();
            membership.keeper.join(timeout);
            membership.anchor.attach(membership);
            membership.thread.start();
            return membership;
        } catch (OutOfMemoryError e) {
            membership.end();
            throw Failures.of("join failed", e);
        } catch (Throwable e) {
            membership.end();
            throw e;
        }
    }

    @Override
    public List<Member> members() {
        return roster.members();
    }

    @Override
    public Optional<Member> member(String name) {
        return roster.member(name);
    }

    @Override
    public void close() {
        keeper.stop();
        try {
            if (thread.isAlive() && !thread.join(KEEPER_EXIT)) {
                Events.log(Level.ERROR, "a membership is still closing: its thread is stuck in jetcd");
            }
            lastMembers.forEach(member -> member.lease().revoke());
            events.awaitFinish(HANDLER_EXIT);
        } catch (InterruptedException _) {
            // The keeper's thread finishes the close by itself.
            Thread.currentThread().interrupt();
        }
    }

    private void keep() {
        try {
            keeper.run();
        } catch (Throwable e) {
            Events.log(Level.ERROR, "a membership ends because its thread failed", e);
        } finally {
            end();
        }
    }

    private void end() {
        try {
            lastMembers = roster.releaseAll();
            keeper.leave();
        } finally {
            events.finish();
            anchor.detach(this);
            var _ = anchor.revokeAsync();
        }
    }
}
