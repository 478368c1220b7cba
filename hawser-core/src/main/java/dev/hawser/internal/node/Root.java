package dev.hawser.internal.node;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.handshake.Acceptor;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.lease.Leases;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Group;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.tls.Certificates;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The root of a node's owner tree. The calls that were taken are answered first, with everything but the listeners still in working order. Then leases and connections close, and then the loops. The first loop
 * closes last, because the root itself runs on it.
 */
final class Root extends Owner implements Evictable, NodeServices, Loop.Supervisor {
    private final List<LoopResources> perLoop = new ArrayList<>();
    private final MemoryBudget memory;
    private final Group links;
    private final Group sharedPorts;
    private final Leases leases;
    private final AtomicLong longestCloseNs = new AtomicLong();
    private final Map<UUID, ConnectionState> resumable = new ConcurrentHashMap<>();
    private final Timer answersDeadline = timer(this::closeLinks);
    private final long incarnation;
    private final AtomicLong linksOpened = new AtomicLong();
    private final AtomicInteger nextLoopIndex = new AtomicInteger();

    private Root(List<Loop> loops, Options options, Budgets budgets, int firstIndex) {
        super(loops.getFirst(), "node");
        plant();
        this.memory = budgets.memory();

        this.links = new Group(loop(), "links");
        this.leases =
                new Leases(loop(), links, options.get(Option.CLOSE_TIMEOUT).toNanos(), longestCloseNs::get);

        Certificates certificates = new Certificates(loop());
        for (Loop loop : loops) {
            loop.setSupervisor(this);
            perLoop.add(adopt(new LoopResources(
                            loop,
                            firstIndex + perLoop.size(),
                            options,
                            budgets.pinned(),
                            budgets.memory(),
                            certificates,
                            leases::renew))
                    .adoptChildren());
        }
        this.incarnation = firstLoop().random();
        this.sharedPorts = adopt(new Group(loop(), "shared-ports"));
        adopt(links);
        adopt(leases);
    }

    /** The budgets shared by all loops of a node, or by all nodes of an {@link Embedding}. */
    record Budgets(PinBudget pinned, MemoryBudget memory) {
        static Budgets of(Fabric fabric, Options options) {
            return new Budgets(
                    new PinBudget(options.get(Option.PINNED_LIMIT), fabric.memlockLimit(), fabric.pageSize()),
                    new MemoryBudget(fabric, options.get(Option.MEMORY_LIMIT), options.get(Option.MAX_MESSAGE_SIZE)));
        }
    }

    static Root open(Fabric fabric, Options options) throws HawserException {
        return open(fabric, options, Budgets.of(fabric, options), 0);
    }

    /**
     * {@code firstIndex} is the index for this node's first loop: how many loops were opened on these budgets before.
     */
    static Root open(Fabric fabric, Options options, Budgets budgets, int firstIndex) throws HawserException {
        List<Loop> loops = new ArrayList<>();
        try {
            while (loops.size() < options.get(Option.LOOPS)) {
                loops.add(new Loop(fabric, fabric.openPoller()));
            }
            return new Root(loops, options, budgets, firstIndex);
        } catch (FabricException | Error e) {
            HawserException failure = e instanceof FabricException failed
                    ? Failures.opening("could not open a node", failed)
                    : Failures.internal("opening a node", e);
            for (Loop loop : loops) {
                try {
                    loop.poller().close();
                } catch (FabricException also) {
                    failure.addSuppressed(also);
                }
            }
            throw failure;
        }
    }

    @Override
    public long incarnation() {
        return incarnation;
    }

    @Override
    public long nextIncarnation() {
        return incarnation + linksOpened.incrementAndGet();
    }

    @Override
    public Map<UUID, ConnectionState> resumable() {
        return resumable;
    }

    @Override
    public Owner links() {
        return links;
    }

    @Override
    public LoopResources nextLoop() {
        return perLoop.get(Math.floorMod(nextLoopIndex.getAndIncrement(), perLoop.size()));
    }

    @Override
    public LoopResources firstLoop() {
        return perLoop.getFirst();
    }

    /** Returns the owner of the listening ports that named links share. */
    Owner sharedPorts() {
        return sharedPorts;
    }

    Leases leases() {
        return leases;
    }

    /** Records the close-timeout of something that is being opened, so that the node's close waits long enough. */
    void noteCloseTimeout(long timeoutNs) {
        longestCloseNs.accumulateAndGet(timeoutNs, Math::max);
    }

    List<Loop> loops() {
        return perLoop.stream().map(LoopResources::loop).toList();
    }

    long count(Counter counter) {
        return perLoop.stream().mapToLong(each -> each.counters().get(counter)).sum();
    }

    @Override
    public void evict(String why) {
        leases.shut();
        Evictable.below(leases, why);
        Evictable.below(links, why);
        close();
    }

    @Override
    public void loopDied(Throwable cause) {
        loop().errors().report("a loop can no longer poll, which closes its node", cause);
        loop().execute(() -> evict("ended because a loop of its node died: " + ErrorLog.describe(cause)));
    }

    @Override
    public void resumeAfterShortage() {
        resumeClosing();
    }

    @Override
    protected String detail() {
        return memory.toString();
    }

    @Override
    protected void stop() {
        answersDeadline.after(longestCloseNs.get());
        List<CompletableFuture<Void>> answers = new ArrayList<>();
        takeNoMoreCalls(links, answers);
        takeNoMoreCalls(leases, answers);
        var _ = CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                .thenRun(this::closeLinks);
    }

    private static void takeNoMoreCalls(Owner owner, List<CompletableFuture<Void>> answers) {
        if (owner instanceof ConnectionState connection) {
            answers.add(connection.finishRequests());
        } else if (owner instanceof Acceptor) {
            owner.close();
        } else {
            owner.children().forEach(child -> takeNoMoreCalls(child, answers));
        }
    }

    private void closeLinks() {
        leases.close();
        links.close();
    }

    long longestCloseNs() {
        return longestCloseNs.get();
    }

    MemoryBudget memory() {
        return memory;
    }

    @Override
    protected boolean settled() {
        if (!leases.isClosed() || !links.isClosed()) {
            return false;
        }
        List<LoopResources> others = perLoop.subList(1, perLoop.size());
        others.forEach(LoopResources::close);
        return others.stream().allMatch(LoopResources::isClosed);
    }
}
