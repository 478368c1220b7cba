package dev.hawser.etcd;

import dev.hawser.HawserException;
import dev.hawser.Node;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.ClientBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;

/**
 * A node's place in a cluster: it publishes the node under an etcd lease, and watches the others. When a member's etcd
 * lease ends, its {@linkplain Member#lease Hawser lease} is revoked. While etcd is unreachable, no member leaves.
 *
 * <p>The node owns the membership, and closes it when the node closes. A membership holds an etcd client and two daemon
 * threads. Thread-safe. Only {@link Builder#join} and {@link #close} wait for etcd, each request for half the time to
 * live and at most 5 s. After the join, a failure of etcd is an event, not an exception.
 */
public interface Membership extends AutoCloseable {
    /**
     * A change. Events arrive in order, on a thread of their own, which may block. Whatever the handler throws is
     * logged, and beyond 65,536 waiting events further ones are dropped. Later releases may add kinds.
     */
    interface Event {}

    /** A member is seen. Its lease may have ended already, in which case its {@link Left} follows. */
    record Joined(Member member) implements Event {}

    /** A member has gone, or this membership is closing, and all that the member's lease owned has been released. */
    record Left(Member member) implements Event {}

    /** An entry under the prefix is not a member's, and is ignored. */
    record Rejected(String name, String reason) implements Event {}

    /** No server of etcd answers. The membership keeps trying, and reports {@link Reachable} once one does. */
    record Unreachable(HawserException cause) implements Event {}

    /** etcd answers again. */
    record Reachable() implements Event {}

    /** This node's entry had gone, and is back. The members that saw it go have released what they granted to it. */
    record Republished() implements Event {}

    /**
     * This node's entry had gone, and another entry has its name now. {@link Republished} follows once the name
     * is free.
     */
    record NameTaken(HawserException cause) implements Event {}

    /**
     * Starts to describe a member.
     *
     * @param name 1 to 255 bytes of printable text without a slash, unique in the cluster
     * @param endpoints one for each server of etcd, such as {@code http://etcd-1:2379}; {@code https} means TLS
     */
    static Builder builder(Node node, String name, String... endpoints) {
        return new Builder(node, name, endpoints);
    }

    /** Returns the other members, by name. */
    List<Member> members();

    /** Returns one of the other members. */
    Optional<Member> member(String name);

    /**
     * Revokes this node's etcd lease, releases what was granted to every member, and ends the membership's threads. If
     * etcd does not answer, the etcd lease is left to expire. It waits, so it is not for a loop thread: up to 60 s for
     * etcd, then for the members' leases, and 10 s for the handler, which is then interrupted.
     */
    @Override
    void close();

    /**
     * The choices for one {@link #join}, for one thread. It holds nothing to close. A bad choice throws
     * {@link IllegalArgumentException}.
     */
    final class Builder {
        private final Node node;
        private final String name;
        private final ClientBuilder client;
        private final boolean https;
        private List<String> addresses = List.of();
        private String prefix = "/hawser/members/";
        private Duration timeToLive = Duration.ofSeconds(10);
        private Consumer<Event> handler = _ -> {};

        private Builder(Node node, String name, String... endpoints) {
            this.node = Objects.requireNonNull(node, "node");
            this.name = MemberValue.checkName(name);
            if (endpoints.length == 0) {
                throw new IllegalArgumentException(
                        "at least one endpoint of etcd is needed, such as http://etcd-1:2379");
            }
            // With this header, a server that has no leader refuses a call at once instead of letting it time out.
            this.client = Client.builder().endpoints(endpoints).header("hasleader", "true");
            this.https = Stream.of(endpoints).anyMatch(url -> url.regionMatches(true, 0, "https:", 0, 6));
        }

        /** Sets where the others can reach this node: at most 16 of {@code host:port} or {@code [::1]:port}. */
        public Builder addresses(String... addresses) {
            this.addresses = new MemberValue(0, List.of(addresses)).addresses();
            return this;
        }

        /** Sets the start of the cluster's keys, which ends with a slash. The default is {@code /hawser/members/}. */
        public Builder prefix(String prefix) {
            if (!prefix.endsWith("/")) {
                throw new IllegalArgumentException(
                        "the prefix '" + prefix + "' must end with a slash, or it would match other clusters' keys");
            }
            this.prefix = prefix;
            return this;
        }

        /** Sets how long a silent node stays a member: whole seconds, from 2 s to 1 h. The default is 10 s. */
        public Builder timeToLive(Duration timeToLive) {
            if (timeToLive.toNanosPart() != 0 || timeToLive.toSeconds() < 2 || timeToLive.toSeconds() > 3600) {
                throw new IllegalArgumentException(
                        "the time to live must be whole seconds from 2 s to 1 h, not " + timeToLive);
            }
            this.timeToLive = timeToLive;
            return this;
        }

        /**
         * Adjusts jetcd's settings, such as TLS or a user. Its Vert.x, executor, retries and size limit are replaced.
         */
        public Builder client(Consumer<ClientBuilder> adjust) {
            adjust.accept(client);
            return this;
        }

        /** Sets the handler that is told of each change, beginning with the members that are there already. */
        public Builder onEvent(Consumer<Event> handler) {
            this.handler = Objects.requireNonNull(handler, "handler");
            return this;
        }

        /**
         * Publishes the node, and returns once the others are known. It keeps trying until the timeout has passed, and
         * finishes the attempt that it is in. It is not for a loop thread.
         *
         * @throws HawserException.Refused if the name is taken
         * @throws HawserException.Timeout if etcd did not answer, with the last failure
         * @throws HawserException.Limit if the process lacks descriptors, threads or memory
         * @throws HawserException.Closed if the node is closed
         */
        public Membership join(Duration timeout) throws HawserException, InterruptedException {
            return MembershipHandle.join(
                    node, new Settings(name, addresses, prefix, timeToLive, finalClient()), handler, timeout);
        }

        /**
         * Turns on TLS for https endpoints. jetcd ignores the scheme, and would send a password to them in the clear.
         */
        private ClientBuilder finalClient() throws HawserException {
            try {
                return https && client.sslContext() == null ? client.copy().sslContext(_ -> {}) : client.copy();
            } catch (SSLException e) {
                throw Failures.of("could not set up TLS for etcd", e);
            }
        }
    }
}
