package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.DeferredCloser;
import dev.hawser.internal.owner.Owner;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedMap;
import java.util.SequencedSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A loop's open devices, and a cache of which port serves which address. A {@link DeviceScan} on another thread
 * opens a device when an address is looked up. The device is closed when it is unused or has been removed. One scan
 * runs at a time.
 */
public final class Devices extends Owner implements Loop.Source {
    /**
     * One request for a port. Its callbacks run on the loop. After a scan they run guarded by {@code owner}, and not at
     * all if that owner has closed.
     */
    public final class Lookup {
        private final Owner owner;
        private final PortQuery query;
        private final boolean retry;
        private final Consumer<LocalPort> found;
        private final Consumer<RdmaUnavailableException> failed;

        private Lookup(
                Owner owner,
                PortQuery query,
                boolean retry,
                Consumer<LocalPort> found,
                Consumer<RdmaUnavailableException> failed) {
            this.owner = owner;
            this.query = query;
            this.retry = retry;
            this.found = found;
            this.failed = failed;
        }

        /** Answers at once from the cache if possible, and otherwise after a scan. */
        public void start() {
            Answer known = cachedAnswer(query);
            if (!isOpen()) {
                failed.accept(new RdmaUnavailableException("the node is closing", true));
            } else if (known instanceof Found
                    || (known instanceof Missing missing
                            && (retry || missing.why().lasting()))) {
                tell(known);
            } else {
                waiting.add(this);
                scanNext();
            }
        }

        public void cancel() {
            waiting.remove(this);
        }

        /** Returns false while the loop's current scan is still waiting for a thread to run on. */
        public boolean hasThread() {
            return children(BlockingCall.class).stream().allMatch(BlockingCall::hasBegun);
        }

        private void tell(Answer answer) {
            switch (answer) {
                case Found yes -> found.accept(yes.port());
                case Missing no -> failed.accept(no.why());
            }
        }
    }

    private sealed interface Answer {
        long untilNs();
    }

    private record Found(LocalPort port, long untilNs) implements Answer {}

    private record Missing(RdmaUnavailableException why, long untilNs) implements Answer {}

    /** Runs a scan on another thread, and then answers every waiting lookup that has the same query. */
    private final class Scanning extends BlockingCall {
        private final PortQuery query;
        private final DeviceScan scan;
        private final int portChangesAtStart = portChanges;
        private final Timer closeDeadline = timer(this::stopWaiting);

        Scanning(PortQuery query) {
            super(Devices.this.loop(), "device-scan");
            this.query = query;
            this.scan = newScan(query);
        }

        @Override
        void call() throws FabricException, RdmaUnavailableException {
            scan.run();
        }

        @Override
        void returned(@Nullable Throwable failure) {
            if (!Devices.this.isOpen()) {
                return;
            }
            Answer answer = accept(query, scan, failure);
            if (portChangesAtStart != portChanges) {
                answers.remove(query);
            }
            for (Lookup lookup : List.copyOf(waiting)) {
                if (answer != null && lookup.query.equals(query) && waiting.remove(lookup) && lookup.owner.isOpen()) {
                    lookup.owner.guarded(() -> lookup.tell(answer));
                }
            }
            scanNext();
        }

        @Override
        void discard() {
            scan.discard();
        }

        @Override
        protected void stop() {
            super.stop();
            closeDeadline.after(SCAN_CLOSE_WAIT_NS);
        }
    }

    private static final long LIST_EVERY_NS = 3_000_000_000L;

    /**
     * How long a port that was found stays cached. Device events do not cover every change: there is none for a new
     * MTU, or for the removal of a software device.
     */
    private static final long KEEP_FOUND_NS = 3_000_000_000L;

    private static final long KEEP_MISSING_NS = 1_000_000_000;
    private static final int MAX_ANSWERS = 64;

    /** How long closing waits for a scan. A scan that ends later closes what it opened on its own thread. */
    private static final long SCAN_CLOSE_WAIT_NS = 1_000_000_000;

    private final Options options;
    private final int vector;
    private final Pool sendBuffers;
    private final PinBudget budget;
    private final Runnable onChange;
    private final PathMtus mtus;
    private final SequencedMap<PortQuery, Answer> answers = new LinkedHashMap<>();
    private final SequencedSet<Lookup> waiting = new LinkedHashSet<>();

    /** The open completion queues of all devices, as an array for the loop to walk. */
    private Completions[] polled = {};

    private boolean justArmed;

    private long listedNs;
    private int portChanges;

    /**
     * @param index the loop's index within its node
     * @param sendBuffers the loop's send pool, which is placed on the NUMA node of the device that was opened last
     * @param onChange called when there may soon be something to trim
     */
    public Devices(Loop loop, int index, Options options, Pool sendBuffers, PinBudget budget, Runnable onChange) {
        super(loop, "devices");
        this.options = options;
        this.vector = options.get(Option.COMPLETION_VECTOR) + index;
        this.sendBuffers = sendBuffers;
        this.budget = budget;
        this.onChange = onChange;
        this.mtus = new PathMtus(loop);
    }

    /**
     * Prepares a lookup of the port that a queue pair for a local address should use. The lookup never blocks the loop.
     *
     * @param cmAsked whether RDMA-CM will connect the queue pair, in which case the scan also loads that library
     * @param retry whether the caller will try again later, in which case a cached transient failure is reported
     *     without a new scan
     */
    public Lookup lookup(
            Owner owner,
            InetAddress address,
            Options options,
            boolean cmAsked,
            boolean retry,
            Consumer<LocalPort> found,
            Consumer<RdmaUnavailableException> failed) {
        return new Lookup(owner, PortQuery.of(address, options, cmAsked), retry, found, failed);
    }

    /**
     * Like {@link #lookup}, for a caller that needs the answer now. Unless a port is cached, this blocks the loop while
     * it scans.
     */
    public LocalPort choose(InetAddress address, Options options) throws RdmaUnavailableException {
        PortQuery query = PortQuery.of(address, options, false);
        Answer answer = cachedAnswer(query);
        if (!(answer instanceof Found)) {
            DeviceScan scan = newScan(query);
            try {
                scan.run();
                answer = accept(query, scan, null);
            } catch (RdmaUnavailableException | FabricException | RuntimeException | Error e) {
                answer = accept(query, scan, e);
            } finally {
                scan.discard();
            }
        }
        return switch (answer) {
            case Found found -> found.port();
            case Missing missing -> throw missing.why();
            case null -> throw new RdmaUnavailableException("the RDMA device has just failed", false);
        };
    }

    public PathMtus mtus() {
        return mtus;
    }

    /** Returns whether an active port is known to serve a local address. */
    public boolean serves(InetAddress address) {
        try {
            return choose(address, options).exact();
        } catch (RdmaUnavailableException _) {
            return false;
        }
    }

    /** Closes what went unused since the last call. Returns whether the next call may close more. */
    public boolean trim() {
        // If the only child is a scan, the library may still be loading, and listing the devices would block on that.
        if (children().stream().allMatch(BlockingCall.class::isInstance)) {
            return false;
        }
        try { // A software device that is being deleted raises no event, and waits for its contexts to close.
            if (loop().nowNs() - listedNs >= LIST_EVERY_NS) {
                closeVanished(loop().fabric().verbs().deviceNames());
            }
        } catch (FabricException | RuntimeException | Error e) {
            listedNs = loop().nowNs();
            loop().errors().warn("device list", "could not list the RDMA devices: " + e.getMessage());
        }
        boolean active = false;
        for (Device device : children(Device.class)) {
            active |= device.trim();
        }
        for (CmEvents events : children(CmEvents.class)) {
            active |= events.trim();
        }
        return active;
    }

    /** Next to a sleep it leaves out the armed queues, so that a crowd's many queues cost a busy connection nothing. */
    @Override
    public int poll() {
        boolean nextToSleep = justArmed || loop().wokeForInput();
        justArmed = false;
        int done = 0;
        for (Completions completions : polled) {
            done += nextToSleep ? completions.pollUnlessQuiet() : completions.poll();
        }
        return done;
    }

    @Override
    public boolean arm() {
        for (Completions completions : polled) {
            justArmed |= completions.arm();
        }
        return justArmed;
    }

    @Override
    protected void stop() {
        waiting.clear();
        children(BlockingCall.class).forEach(Owner::close);
        children(Device.class).forEach(Device::close);
    }

    @Override
    protected boolean settled() {
        return children(Device.class).isEmpty();
    }

    /** Returns the loop's RDMA-CM channel, opening it if needed. */
    CmEvents cmEvents() throws FabricException {
        CmEvents events = openCmEvents();
        return events != null ? events : adoptCm(loop().fabric().verbs().openCmChannel());
    }

    /** Clears the cache, because a device has reported that a port or one of its tables has changed. */
    void forgetPorts() {
        portChanges++;
        answers.clear();
    }

    /** Returns the whole node's options. */
    Options options() {
        return options;
    }

    int vector() {
        return vector;
    }

    PinBudget budget() {
        return budget;
    }

    void changed() {
        onChange.run();
    }

    void queuesChanged() {
        polled = children(Device.class).stream()
                .flatMap(device -> device.queues().stream())
                .toArray(Completions[]::new);
        loop().setSource(polled.length == 0 ? null : polled.length == 1 ? polled[0] : this);
    }

    /**
     * Returns the cached answer, or null if there is none, it has expired, or the device or RDMA-CM channel that it
     * needs is not open.
     */
    private @Nullable Answer cachedAnswer(PortQuery query) {
        Answer answer = answers.get(query);
        if (answer == null || loop().nowNs() >= answer.untilNs()) {
            return null;
        }
        if (answer instanceof Found found) {
            Device device = found.port().device();
            if (!device.usable() || (query.needsCm(device.info()) && openCmEvents() == null)) {
                return null;
            }
            device.touch();
        }
        return answer;
    }

    private void scanNext() {
        waiting.removeIf(lookup -> !lookup.owner.isOpen());
        if (isOpen() && !waiting.isEmpty() && children(BlockingCall.class).isEmpty()) {
            adopt(new Scanning(waiting.getFirst().query)).start();
        }
    }

    private DeviceScan newScan(PortQuery query) {
        Set<String> open = children(Device.class).stream()
                .filter(Device::usable)
                .map(Device::name)
                .collect(Collectors.toSet());
        return new DeviceScan(loop().fabric(), query, open, openCmEvents() != null);
    }

    /**
     * Takes ownership of what a scan has opened, and caches the answer. Returns null if the scan chose a device that
     * the loop had open, and that device has closed or failed since.
     */
    private @Nullable Answer accept(PortQuery query, DeviceScan scan, @Nullable Throwable failure) {
        List<String> names = scan.names();
        if (names != null) {
            closeVanished(names);
        }
        Answer answer;
        try {
            answer = failure != null ? missing(failure) : found(scan);
        } catch (FabricException | RuntimeException | Error e) {
            answer = missing(e);
        }
        if (answer != null) {
            answers.putLast(query, answer);
            if (answers.size() > MAX_ANSWERS) {
                answers.pollFirstEntry();
            }
        }
        return answer;
    }

    private Missing missing(Throwable failure) {
        return new Missing(RdmaUnavailableException.from(failure, loop()), loop().nowNs() + KEEP_MISSING_NS);
    }

    private @Nullable Found found(DeviceScan scan) throws FabricException {
        PortChooser.Choice choice = scan.choice();
        Device device = children(Device.class).stream()
                .filter(open -> open.usable() && open.name().equals(choice.device()))
                .findFirst()
                .orElse(null);
        if (device == null) {
            DeviceContext context = scan.takeContext();
            if (context == null) {
                return null;
            }
            device = adoptDevice(context);
        }
        device.touch();
        CmChannel channel = openCmEvents() == null ? scan.takeCmChannel() : null;
        if (channel != null) {
            var _ = adoptCm(channel);
        }
        return new Found(
                new LocalPort(
                        device,
                        choice.port(),
                        choice.gid(),
                        choice.partitionIndex(),
                        choice.exact(),
                        LocalPort.MAX_MTU),
                loop().nowNs() + KEEP_FOUND_NS);
    }

    private Device adoptDevice(DeviceContext context) throws FabricException {
        // The pools are the device's siblings, not its children, so that they are freed after the device: a queue pair
        // that
        // cannot be destroyed may use the buffers until the context is closed.
        Pool buffers = adopt(new Pool(loop(), options.get(Option.HUGE_PAGES), onChange));
        Pool homes = adopt(Pool.exact(loop(), onChange));
        Device device = adopt(new Device(this, context, buffers, homes));
        device.whenClosed(homes::close);
        device.whenClosed(buffers::close);
        try {
            device.watch();
        } catch (FabricException | RuntimeException | Error e) {
            device.close();
            throw e;
        }
        buffers.placeOn(device.info().numaNode());
        sendBuffers.placeOn(device.info().numaNode());
        changed();
        return device;
    }

    private @Nullable CmEvents openCmEvents() {
        return children(CmEvents.class).stream()
                .filter(Owner::isOpen)
                .findFirst()
                .orElse(null);
    }

    private CmEvents adoptCm(CmChannel channel) throws FabricException {
        CmEvents events = new CmEvents(this, channel);
        if (!tryAdopt(events)) {
            DeferredCloser.closeOrReport(channel);
            throw new FabricException("RDMA-CM", Errno.ENODEV, "the node is closing");
        }
        try {
            events.watch();
        } catch (FabricException | RuntimeException | Error e) {
            events.close();
            throw e;
        }
        changed();
        return events;
    }

    private void closeVanished(List<String> present) {
        listedNs = loop().nowNs();
        for (Device device : children(Device.class)) {
            if (!present.contains(device.name())) {
                device.fail("the device was removed");
            }
        }
    }
}
