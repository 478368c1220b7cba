package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.internal.owner.DeferredCloser;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One search of the host's devices for the port of an address. It loads the libraries, opens devices and queries their
 * firmware, all of which can take seconds. It uses nothing of the loop's, so any thread can run it. Of what it opens, it
 * keeps only what the loop lacks.
 */
final class DeviceScan {
    private final Fabric fabric;
    private final PortQuery query;
    private final Set<String> openOnLoop;
    private final boolean loopHasCm;

    private @Nullable List<String> names;
    private PortChooser.@Nullable Choice choice;
    private @Nullable DeviceContext context;
    private @Nullable CmChannel cmChannel;

    DeviceScan(Fabric fabric, PortQuery query, Set<String> openOnLoop, boolean loopHasCm) {
        this.fabric = fabric;
        this.query = query;
        this.openOnLoop = openOnLoop;
        this.loopHasCm = loopHasCm;
    }

    /** However it ends, {@link #discard} must follow. */
    void run() throws RdmaUnavailableException, FabricException {
        Verbs verbs = loadVerbs();
        List<String> candidates = listDevices(verbs);
        PortChooser chooser = new PortChooser(query, fabric.interfaceOf(query.address()));
        for (String name : candidates) {
            if (!chooser.isSure()) {
                consider(verbs, name, chooser);
            }
        }
        DeviceContext best = context;
        if (best == null) {
            throw chooser.nothingFits();
        }
        choice = chooser.choose(best);
        if (query.needsCm(best.info()) && !loopHasCm) {
            cmChannel = verbs.openCmChannel();
        }
        if (openOnLoop.contains(best.info().name())) {
            DeferredCloser.closeOrReport(Objects.requireNonNull(takeContext()));
        }
    }

    /** Returns the devices that were present, if it got that far. */
    @Nullable
    List<String> names() {
        return names;
    }

    PortChooser.Choice choice() {
        return Objects.requireNonNull(choice);
    }

    /** Hands over the chosen device, unless the loop had it open already. */
    @Nullable
    DeviceContext takeContext() {
        DeviceContext taken = context;
        context = null;
        return taken;
    }

    @Nullable
    CmChannel takeCmChannel() {
        CmChannel taken = cmChannel;
        cmChannel = null;
        return taken;
    }

    /** Closes what nobody has taken. */
    void discard() {
        CmChannel channel = takeCmChannel();
        if (channel != null) {
            DeferredCloser.closeOrReport(channel);
        }
        DeviceContext device = takeContext();
        if (device != null) {
            DeferredCloser.closeOrReport(device);
        }
    }

    private Verbs loadVerbs() throws RdmaUnavailableException {
        try {
            return fabric.verbs();
        } catch (FabricException e) {
            throw new RdmaUnavailableException(
                    "RDMA is not available: " + e.getMessage(), true, RdmaUnavailableException.isShortage(e));
        }
    }

    private List<String> listDevices(Verbs verbs) throws RdmaUnavailableException {
        List<String> present;
        try {
            present = verbs.deviceNames();
        } catch (FabricException e) {
            throw new RdmaUnavailableException(
                    "no RDMA device was found: " + e.getMessage(),
                    e.errno() == Errno.ENOSYS,
                    RdmaUnavailableException.isShortage(e));
        }
        names = present;
        String wanted = query.device();
        if (present.isEmpty()) {
            throw new RdmaUnavailableException("no RDMA device was found", true);
        }
        if (!wanted.isEmpty() && !present.contains(wanted)) {
            throw new RdmaUnavailableException(
                    "there is no RDMA device " + wanted + "; the devices are " + present, true);
        }
        return wanted.isEmpty() ? present : List.of(wanted);
    }

    /** Keeps the device open if it is the best so far. */
    private void consider(Verbs verbs, String name, PortChooser chooser) {
        DeviceContext spare;
        try {
            spare = verbs.open(name);
        } catch (FabricException e) {
            chooser.noteFailure(name, e);
            return;
        }
        try {
            if (chooser.consider(spare)) {
                DeviceContext former = context;
                context = spare;
                spare = former;
            }
        } finally {
            if (spare != null) {
                DeferredCloser.closeOrReport(spare);
            }
        }
    }
}
