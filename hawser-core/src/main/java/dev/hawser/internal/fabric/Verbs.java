package dev.hawser.internal.fabric;

import java.util.List;

/** The host's RDMA devices. */
public interface Verbs {
    /** Returns the devices present now, in a stable order. */
    List<String> deviceNames() throws FabricException;

    DeviceContext open(String deviceName) throws FabricException;

    /** Opens an RDMA-CM channel. Fails with ENOSYS if the host lacks the library or the kernel module. */
    CmChannel openCmChannel() throws FabricException;
}
