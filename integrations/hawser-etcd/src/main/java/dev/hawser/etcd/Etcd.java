package dev.hawser.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hawser.HawserException;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.common.exception.ErrorCode;
import io.etcd.jetcd.common.exception.EtcdExceptionFactory;
import io.etcd.jetcd.kv.GetResponse;
import io.etcd.jetcd.op.Cmp;
import io.etcd.jetcd.op.CmpTarget;
import io.etcd.jetcd.op.Op;
import io.etcd.jetcd.options.GetOption;
import io.etcd.jetcd.options.OptionsUtil;
import io.etcd.jetcd.options.PutOption;
import io.etcd.jetcd.options.WatchOption;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/**
 * One jetcd client, for one server, with a deadline on every call. After a failure the {@link Keeper} closes the client
 * and creates another. That cancels the call, and avoids gRPC's reconnect back-off, which grows to two minutes: far
 * longer than a lease survives after etcd restarts.
 */
final class Etcd implements AutoCloseable {
    /** All the entries under the prefix, as they were at one revision. */
    record Listing(List<Entry> entries, long revision) {}

    /**
     * Keys per page of a listing. etcd accepts values of 1.5 MiB by default, and a page of those must fit in a reply.
     * Otherwise such values would make every listing fail, and hide the real members.
     */
    private static final int PAGE = 32;

    private static final int MAX_REPLY_BYTES = 64 << 20;

    /** How many selectors must be available before Vert.x starts: twice as many as it opens. */
    private static final int SPARE_SELECTORS = 4;

    private final Settings settings;
    private final Servers servers;
    private final ByteSequence prefix;
    private final ByteSequence ownKey;
    private final ExecutorService executor;
    private final Vertx vertx;
    private final Client client;

    Etcd(Settings settings, Servers servers) throws IOException {
        checkRoomFor(SPARE_SELECTORS);
        this.servers = servers;
        this.settings = settings;
        this.prefix = ByteSequence.from(settings.prefix(), UTF_8);
        this.ownKey = ByteSequence.from(settings.prefix() + settings.name(), UTF_8);
        this.executor = Executors.newCachedThreadPool(
                Thread.ofPlatform().name("hawser-etcd-call").daemon().factory());
        this.vertx = Vertx.vertx(new VertxOptions()
                .setEventLoopPoolSize(1)
                .setUseDaemonThread(true)
                .setFileSystemOptions(new FileSystemOptions()
                        .setClassPathResolvingEnabled(false)
                        .setFileCachingEnabled(false)));
        try {
            this.client = settings.client()
                    .copy()
                    .target(servers.target())
                    .vertx(vertx)
                    .executorService(executor)
                    .retryMaxAttempts(0)
                    .waitForReady(false)
                    .maxInboundMessageSize(MAX_REPLY_BYTES)
                    .build();
        } catch (Throwable e) {
            endThreads();
            throw e;
        }
    }

    long grant() throws HawserException, InterruptedException {
        long seconds = settings.timeToLive().toSeconds();
        return call("grant a lease", () -> client.getLeaseClient().grant(seconds))
                .getID();
    }

    /** Returns false if etcd no longer has the lease. */
    boolean keepAlive(long lease) throws HawserException, InterruptedException {
        return callOnLease("keep a lease alive", () -> client.getLeaseClient().keepAliveOnce(lease));
    }

    void revoke(long lease) throws HawserException, InterruptedException {
        callOnLease("revoke a lease", () -> client.getLeaseClient().revoke(lease));
    }

    /**
     * Writes this node's key if it was last changed at {@code revision}, 0 for absent. Otherwise returns what is there.
     */
    Optional<KeyValue> putOwnIf(long revision, byte[] value, long lease) throws HawserException, InterruptedException {
        PutOption leased = PutOption.builder().withLeaseId(lease).build();
        var reply = call(
                "publish this node",
                () -> client.getKVClient()
                        .txn()
                        .If(new Cmp(ownKey, Cmp.Op.EQUAL, CmpTarget.modRevision(revision)))
                        .Then(Op.put(ownKey, ByteSequence.from(value), leased))
                        .Else(Op.get(ownKey, GetOption.DEFAULT))
                        .commit());
        if (reply.isSucceeded()) {
            return Optional.empty();
        }
        List<KeyValue> found = reply.getGetResponses().getFirst().getKvs();
        return found.isEmpty() ? putOwnIf(0, value, lease) : Optional.of(found.getFirst());
    }

    Listing list() throws HawserException, InterruptedException {
        List<Entry> entries = new ArrayList<>();
        ByteSequence from = prefix;
        long revision = 0;
        while (true) {
            GetResponse page = page(from, revision);
            revision = revision == 0 ? page.getHeader().getRevision() : revision;
            page.getKvs().forEach(stored -> entries.add(Entry.of(prefix, stored)));
            if (!page.isMore()) {
                return new Listing(entries, revision);
            }
            from = page.getKvs().getLast().getKey().concat(ByteSequence.from(new byte[1]));
        }
    }

    /** Starts a watch for the changes after {@code revision}, which ends with this client. */
    Feed watchAfter(long revision, Runnable wake) throws HawserException, InterruptedException {
        Feed feed = new Feed(prefix, wake);
        WatchOption option = WatchOption.builder()
                .isPrefix(true)
                .withRevision(revision + 1)
                .withCreateNotify(true)
                .withRequireLeader(true)
                .build();
        call("watch the members", () -> {
            client.getWatchClient().watch(prefix, option, feed);
            return feed.created();
        });
        return feed;
    }

    @Override
    public void close() {
        try {
            client.close();
        } catch (Throwable e) {
            Events.log(Level.WARNING, "jetcd's client failed to close", e);
        } finally {
            endThreads();
        }
    }

    /**
     * Throws unless this many selectors can be open at once. If Vert.x runs out of descriptors while it starts, it
     * leaks those that it has opened, so retries would prolong the shortage.
     */
    private static void checkRoomFor(int selectors) throws IOException {
        if (selectors > 0) {
            try (var _ = Selector.open()) {
                checkRoomFor(selectors - 1);
            }
        }
    }

    private GetResponse page(ByteSequence from, long revision) throws HawserException, InterruptedException {
        GetOption option = GetOption.builder()
                .withRange(OptionsUtil.prefixEndOf(prefix))
                .withRevision(revision)
                .withLimit(PAGE)
                .build();
        return call("list the members", () -> client.getKVClient().get(from, option));
    }

    private <T> boolean callOnLease(String what, Supplier<Future<T>> start)
            throws HawserException, InterruptedException {
        try {
            call(what, start);
            return true;
        } catch (HawserException.Lost e) {
            if (EtcdExceptionFactory.toEtcdException(e.getCause()).getErrorCode() == ErrorCode.NOT_FOUND) {
                return false;
            }
            throw e;
        }
    }

    private <T> T call(String what, Supplier<Future<T>> start) throws HawserException, InterruptedException {
        String failed = "could not " + what + " in etcd at " + servers.target();
        long timeoutNs = servers.callNs();
        Future<T> answer;
        try {
            answer = start.get();
        } catch (Throwable e) {
            throw Failures.of(failed, e);
        }
        try {
            return answer.get(timeoutNs, TimeUnit.NANOSECONDS);
        } catch (TimeoutException _) {
            throw new HawserException.Timeout(failed + ": no answer within " + timeoutNs / 1_000_000 + " ms", null);
        } catch (ExecutionException e) {
            throw Failures.of(failed, Objects.requireNonNullElse(e.getCause(), e));
        }
    }

    private void endThreads() {
        executor.shutdownNow();
        try {
            vertx.close().toCompletionStage().toCompletableFuture().get(settings.callNs(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        } catch (Throwable e) {
            Events.log(Level.WARNING, "jetcd's threads are slow to end", e);
        }
    }
}
