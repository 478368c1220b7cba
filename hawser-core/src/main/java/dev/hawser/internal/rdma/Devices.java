package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.Owner;
import java.net.InetAddress;
import java.util.List;

/** A loop's open devices. They are opened when an address is looked up, and closed when unused or gone. */
public final class Devices extends Owner implements Loop.Source {
    private static final long LIST_EVERY_NS = 3_000_000_000L;

    private final Options options;
    private final int vector;
    private final Pool sendBuffers;
    private final PinBudget budget;
    private final Runnable onChange;

    /** The open completion queues of all devices, as an array for the loop to walk. */
    private Completions[] polled = {};

    private long listedNs;

    /**
     * @param index the loop's place among the node's
     * @param sendBuffers the loop's pool, which follows the device that was opened last
     * @param onChange told when there may soon be something to trim
     */
    public Devices(Loop loop, int index, Options options, Pool sendBuffers, PinBudget budget, Runnable onChange) {
        super(loop, "devices");
        this.options = options;
        this.vector = options.get(Option.COMPLETION_VECTOR) + index;
        this.sendBuffers = sendBuffers;
        this.budget = budget;
        this.onChange = onChange;
    }

    /** Finds where a queue pair for the local address should attach. */
    public LocalPort choose(InetAddress address, Options options) throws Unavailable {
        Verbs verbs;
        List<String> names;
        try {
            verbs = loop().fabric().verbs();
        } catch (FabricException e) {
            throw new Unavailable("RDMA is not available: " + e.getMessage(), true);
        }
        try {
            names = verbs.deviceNames();
        } catch (FabricException e) {
            throw new Unavailable("no RDMA device was found: " + e.getMessage(), e.errno() == Errno.ENOSYS);
        }
        closeVanished(names);
        String wanted = options.get(Option.DEVICE);
        if (names.isEmpty()) {
            throw new Unavailable("no RDMA device was found", true);
        }
        if (!wanted.isEmpty() && !names.contains(wanted)) {
            throw new Unavailable("there is no RDMA device " + wanted + "; the devices are " + names, true);
        }
        PortChooser chooser = new PortChooser(address, loop().fabric().interfaceOf(address), options);
        for (String name : wanted.isEmpty() ? names : List.of(wanted)) {
            try {
                chooser.consider(device(verbs, name));
            } catch (FabricException e) {
                chooser.note(name + ": " + e.getMessage());
            }
        }
        return chooser.choose();
    }

    /** Returns whether an active port is known to serve a local address. */
    public boolean serves(InetAddress address) {
        try {
            return choose(address, options).exact();
        } catch (Unavailable _) {
            return false;
        }
    }

    /** Closes what went unused since the last call. Returns whether the next call may close more. */
    public boolean trim() {
        if (!hasChildren()) {
            return false;
        }
        try { // A software device that is being deleted raises no event, and waits for its contexts to close.
            if (loop().nowNs() - listedNs >= LIST_EVERY_NS) {
                closeVanished(loop().fabric().verbs().deviceNames());
            }
        } catch (FabricException e) {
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

    @Override
    public int poll() {
        int done = 0;
        for (Completions completions : polled) {
            done += completions.poll();
        }
        return done;
    }

    @Override
    public boolean arm() {
        boolean pollAgain = false;
        for (Completions completions : polled) {
            pollAgain |= completions.arm();
        }
        return pollAgain;
    }

    @Override
    protected void stop() {
        children(Device.class).forEach(Device::close);
    }

    @Override
    protected boolean settled() {
        return children(Device.class).isEmpty();
    }

    /** Returns the loop's RDMA-CM channel, which is opened when needed. */
    CmEvents cmEvents() throws FabricException {
        for (CmEvents events : children(CmEvents.class)) {
            if (events.isOpen()) {
                return events;
            }
        }
        CmEvents events = adopt(new CmEvents(this));
        try {
            events.open();
        } catch (FabricException e) {
            events.close();
            throw e;
        }
        changed();
        return events;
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
        loop().setSource(polled.length == 0 ? null : this);
    }

    private Device device(Verbs verbs, String name) throws FabricException {
        for (Device device : children(Device.class)) {
            if (device.usable() && device.name().equals(name)) {
                device.touch();
                return device;
            }
        }
        // Beside the device, not under it: a queue pair that cannot be destroyed uses them until the context has gone.
        Pool buffers = adopt(new Pool(loop(), options.get(Option.HUGE_PAGES), onChange));
        Device device = adopt(new Device(this, name, buffers));
        device.whenClosed(buffers::close);
        try {
            device.open(verbs);
        } catch (FabricException e) {
            device.close();
            throw e;
        }
        buffers.placeOn(device.info().numaNode());
        sendBuffers.placeOn(device.info().numaNode());
        changed();
        return device;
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
