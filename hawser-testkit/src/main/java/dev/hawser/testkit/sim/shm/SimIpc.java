package dev.hawser.testkit.sim.shm;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.LocalListener;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.SharedMemory;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimPollable;
import dev.hawser.testkit.sim.os.SimProcess;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** One process's access to its machine's Unix sockets and shared memory. */
public final class SimIpc implements LocalIpc {
    private final SimProcess process;

    public SimIpc(SimProcess process) {
        this.process = process;
    }

    @Override
    public LocalListener listen(String folder, String name) throws FabricException {
        process.enter(Call.UNIX_LISTEN);
        process.needDescriptors(Call.UNIX_LISTEN, Kind.UNIX_LISTENER);
        Map<String, SimPollable> listeners = process.machine().unixListeners(!folder.isEmpty());
        String address = folder + "/" + name;
        if (listeners.containsKey(address)) {
            throw process.failure(Call.UNIX_LISTEN, Errno.EADDRINUSE);
        }
        Listening listener = new Listening(process, () -> listeners.remove(address));
        listeners.put(address, listener);
        return listener;
    }

    @Override
    public LocalSocket connect(String folder, String name) throws FabricException {
        process.enter(Call.UNIX_CONNECT);
        process.needDescriptors(Call.UNIX_CONNECT, Kind.UNIX_SOCKET);
        if (!(process.machine().unixListeners(!folder.isEmpty()).get(folder + "/" + name)
                instanceof Listening listener)) {
            throw process.failure(Call.UNIX_CONNECT, Errno.ECONNREFUSED);
        }
        return listener.connect(process);
    }

    /** Simulated sockets have no files. */
    @Override
    public void remove(String folder, String name) {}

    @Override
    public SharedMemory allocate(int bytes) throws FabricException {
        return SimSharedMemory.allocate(process, bytes);
    }

    private static final class Listening extends SimPollable implements LocalListener {
        private final Runnable unbind;
        private final Queue<SimUnixSocket.End> waiting = new ArrayDeque<>();

        Listening(SimProcess process, Runnable unbind) {
            super(process, Kind.UNIX_LISTENER);
            this.unbind = unbind;
        }

        LocalSocket connect(SimProcess caller) {
            SimUnixSocket.End end = SimUnixSocket.End.pair(world, caller.user().equals(process.user()));
            waiting.add(end.peer());
            signal();
            return new SimUnixSocket(caller, end);
        }

        @Override
        public @Nullable LocalSocket accept() throws FabricException {
            enter(Call.UNIX_ACCEPT);
            process.needDescriptors(Call.UNIX_ACCEPT, Kind.UNIX_SOCKET);
            return waiting.isEmpty() ? null : new SimUnixSocket(process, waiting.remove());
        }

        @Override
        protected int readiness() {
            return waiting.isEmpty() ? 0 : Poller.READABLE;
        }

        @Override
        protected void release() {
            unbind.run();
            waiting.forEach(SimUnixSocket.End::close);
        }
    }
}
