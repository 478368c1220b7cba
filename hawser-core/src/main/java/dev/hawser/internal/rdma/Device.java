package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.PagingMode;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Domain;
import dev.hawser.internal.memory.Mapping;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pinned;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.memory.RegionRegistration;
import dev.hawser.internal.memory.Slab;
import dev.hawser.internal.memory.SlabRegistration;
import dev.hawser.internal.owner.DeferredCloser;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * An open device, with its completion queues, its receive buffers, and the protection domain that message queue pairs
 * share. Queue pairs are owned by their connections, not by the device. When the device closes, it fails them and waits
 * until they are gone; their drain deadline bounds that wait.
 */
public final class Device extends Owner implements Evictable {
    private static final int EVENTS_PER_TURN = 16;

    private static final int[] INLINE_SIZES = {QueuePair.INLINE_BYTES, 96, 48, 0};

    private final Devices devices;
    private final String name;
    private final Pool buffers;
    private final Pool homes;
    private final Set<QueuePair> users = new LinkedHashSet<>();
    private final Signal progress = signal(this::progress);
    private final DeferredCloser closer = new DeferredCloser();
    private final CompletionQueues queues = new CompletionQueues(this);
    private final DeviceContext context;
    private Poller.@Nullable Watch watch;
    private volatile @Nullable Domain domain;

    private @Nullable String failure;
    private boolean touched = true;

    private int inlineCeiling = Integer.MAX_VALUE;

    /** Takes ownership of {@code context}. */
    Device(Devices devices, DeviceContext context, Pool buffers, Pool homes) {
        super(devices.loop(), "device");
        this.devices = devices;
        this.context = context;
        this.name = context.info().name();
        this.buffers = buffers;
        this.homes = homes;
    }

    public DeviceInfo info() {
        return context().info();
    }

    /** Returns a pinned buffer, with one reference. */
    public Chunk takeBuffer(int bytes, PinBudget.Need need) throws FabricException {
        Domain into = domain();
        return buffers.take(bytes, slab -> SlabRegistration.open(this, into, slab, need));
    }

    /** Returns a pinned buffer of exactly a power of two, for a queue pair to keep all its life. */
    Chunk takeHome(int bytes) throws FabricException {
        Domain into = domain();
        return homes.take(bytes, slab -> SlabRegistration.open(this, into, slab, PinBudget.Need.NEW_PATH));
    }

    /** Returns a pinned buffer for a use that only adds speed, or null if none is free and no more may be pinned. */
    public @Nullable Chunk spareBuffer(int bytes, PinBudget.Need need) {
        Chunk free = buffers.poll(bytes);
        if (free != null || !mayPin(buffers.slabBytes(bytes), need)) {
            return free;
        }
        try {
            return takeBuffer(bytes, need);
        } catch (FabricException e) {
            domain().pausePinning(e);
            return null;
        }
    }

    /** Returns the registration that covers {@code chunk}, making one if the budget allows, or null if none is ready. */
    public @Nullable Mapping pin(Chunk chunk) {
        if (chunk.home() instanceof Slab slab) {
            SlabRegistration pin = slab.pinIn(domain());
            if (pin != null || isQuickToPin(slab)) {
                return pin != null ? pin : pin(slab);
            }
        }
        RegionRegistration slow = slowPin(chunk, false);
        return slow != null && slow.isReady() ? slow : null;
    }

    /** Pins {@code chunk}, or begins to. If the answer is SOON, {@code decided} is raised when it has changed. */
    public Pinned prepare(Chunk chunk, boolean forWriting, Signal decided) {
        if (chunk.home() instanceof Slab slab && isQuickToPin(slab)) {
            return pin(chunk) != null ? Pinned.YES : Pinned.NO;
        }
        RegionRegistration slow = slowPin(chunk, forWriting);
        return slow == null ? Pinned.NO : slow.isReady(decided) ? Pinned.YES : Pinned.SOON;
    }

    void watch() throws FabricException {
        watch = loop().poller().watch(context, Poller.READABLE, _ -> guarded(this::readEvents));
    }

    String name() {
        return name;
    }

    Devices devices() {
        return devices;
    }

    /**
     * Returns the closer for every handle that a queue pair depends on. It defers closing them while a blocked thread
     * has yet to destroy one of the device's queue pairs.
     */
    DeferredCloser closer() {
        return closer;
    }

    DeviceContext context() {
        return context;
    }

    Domain domain() {
        return Objects.requireNonNull(domain);
    }

    /** Opens another protection domain. The caller closes it, unless the device closes first. */
    Domain openDomain() throws FabricException {
        return Domain.open(this, context(), closer, budget(), devices.options().get(Option.RELAXED_ORDERING));
    }

    /** Returns whether the shared domain uses on-demand paging. Any thread may call it. */
    boolean pagesOnDemand() {
        Domain shared = domain;
        return shared != null && shared.pagesOnDemand();
    }

    public PinBudget budget() {
        return devices.budget();
    }

    List<Completions> queues() {
        return queues.all();
    }

    boolean usable() {
        return isOpen() && failure == null;
    }

    void touch() {
        touched = true;
    }

    /**
     * Adds a queue pair to the device's users, and returns a completion queue that has room for all of the queue pair's
     * requests to be flushed at once.
     */
    Completions admit(QueuePair queuePair, int entries) throws FabricException {
        if (!usable()) {
            throw new FabricException("use " + name, Errno.ENODEV, String.valueOf(failure));
        }
        users.add(queuePair);
        if (domain == null) {
            domain = openSharedDomain(devices.options().get(Option.ON_DEMAND_PAGING));
        }
        return queues.withRoom(entries);
    }

    /**
     * Creates a queue pair. No query gives a device's inline limit, so this tries smaller inline sizes until one is
     * accepted, and later calls skip the sizes that were refused as invalid.
     */
    QueuePairHandle createQueuePair(Domain queuePairDomain, Completions queue, int sendDepth, int receiveDepth)
            throws FabricException {
        FabricException refusal = null;
        for (int inline : INLINE_SIZES) {
            if (inline <= inlineCeiling) {
                try {
                    QueuePairHandle created = queuePairDomain
                            .handle()
                            .createQueuePair(queue.handle(), new QueuePairShape(sendDepth, receiveDepth, 2, inline));
                    if (refusal != null && refusal.errno() == Errno.EINVAL) {
                        inlineCeiling = inline;
                    }
                    return created;
                } catch (FabricException e) {
                    refusal = e;
                }
            }
        }
        throw budget().explain(Objects.requireNonNull(refusal));
    }

    void dismiss(QueuePair queuePair) {
        users.remove(queuePair);
        touched = true;
        devices.changed();
        if (!isOpen()) {
            progress.raiseOnLoop();
        }
    }

    /**
     * Marks the device as failed. It closes at the end of the turn, since one of its queues may be in the middle of
     * a poll.
     */
    void fail(String cause) {
        if (failure == null) {
            failure = cause;
            progress.raiseOnLoop();
        }
    }

    @Override
    public void evict(String why) {
        fail("its context " + why);
    }

    boolean trim() {
        boolean wasTouched = touched;
        touched = false;
        if (users.isEmpty() && !wasTouched) {
            close();
            return false;
        }
        boolean active = isOpen() && buffers.trim();
        return (isOpen() && homes.trim()) || active || users.isEmpty();
    }

    @Override
    protected void stop() {
        String cause = name + ": " + Objects.requireNonNullElse(failure, "the device was closed");
        List.copyOf(users).forEach(queuePair -> queuePair.fail(cause));
    }

    @Override
    protected boolean settled() {
        if (!users.isEmpty()) {
            return false;
        }
        queues.retire();
        return true;
    }

    @Override
    protected void release() throws FabricException {
        unwatch();
        closer.close(context);
    }

    @Override
    protected String detail() {
        return name;
    }

    private void progress() {
        close();
        advance();
    }

    private void unwatch() throws FabricException {
        if (watch != null) {
            watch.close();
            watch = null;
        }
    }

    private Domain openSharedDomain(PagingMode paging) throws FabricException {
        Domain opened = openDomain();
        try {
            if (paging != PagingMode.OFF && !info().onDemandPaging()) {
                throw new FabricException("on-demand paging", Errno.EOPNOTSUPP, "the device lacks the implicit kind");
            } else if (paging != PagingMode.OFF) {
                opened.pageOnDemand();
            }
        } catch (RuntimeException | Error e) {
            opened.close();
            throw e;
        } catch (FabricException e) {
            if (paging == PagingMode.REQUIRED) {
                opened.close();
                throw e;
            }
            loop().errors().warn("paging", name + " pins its pools instead of " + e.getMessage());
        }
        return opened;
    }

    private boolean mayPin(long bytes, PinBudget.Need need) {
        return domain().mayPin(bytes, need) && usable();
    }

    private boolean isQuickToPin(Slab slab) {
        return slab.bytes() <= RegionRegistration.ON_LOOP_BYTES || pagesOnDemand();
    }

    private @Nullable RegionRegistration slowPin(Chunk chunk, boolean forWriting) {
        return switch (chunk.home()) {
            case Slab slab -> slab.slowPinIn(domain());
            case Chunk.RegionUse use -> use.regionState().registrationIn(domain(), forWriting);
        };
    }

    private @Nullable SlabRegistration pin(Slab slab) {
        try {
            return mayPin(slab.bytes(), PinBudget.Need.ZERO_COPY)
                    ? SlabRegistration.open(this, domain(), slab, PinBudget.Need.ZERO_COPY)
                    : null;
        } catch (FabricException e) {
            domain().pausePinning(e);
            return null;
        }
    }

    private void readEvents() {
        try {
            DeviceEvent event;
            for (int i = 0; i < EVENTS_PER_TURN && (event = context().nextEvent()) != null; i++) {
                handle(event);
            }
        } catch (FabricException | RuntimeException | Error e) {
            fail(RdmaUnavailableException.from(e, loop()).reason());
        }
    }

    private void handle(DeviceEvent event) {
        if (event.kind() != DeviceEvent.Kind.QUEUE_PAIR_FAILED) {
            devices.forgetPorts();
        }
        switch (event.kind()) {
            case DEVICE_FAILED, COMPLETION_QUEUE_FAILED -> fail("the device reported " + event.name());
            case PORT_DOWN ->
                failUsers(
                        user -> user.local().port().number() == event.subject(),
                        name + " port " + event.subject() + " went down");
            case QUEUE_PAIR_FAILED ->
                failUsers(user -> user.number() == event.subject(), name + " reported " + event.name());
            case PORT_UP, OTHER -> {}
        }
    }

    private void failUsers(Predicate<QueuePair> affected, String cause) {
        users.stream().filter(affected).toList().forEach(user -> user.fail(cause));
    }
}
