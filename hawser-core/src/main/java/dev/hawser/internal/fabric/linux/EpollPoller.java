package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Pollable;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.linux.Abi.EpollEvent;

/** The poller, on epoll. */
final class EpollPoller implements Poller {
    private static final int BATCH = 64;

    private static final long WAKE_UP_TOKEN = -1;

    /**
     * One epoll_event for epoll_ctl, followed by the array that epoll_wait fills. They are separate because handlers
     * call epoll_ctl while the array is being read.
     */
    private final Scratch scratch;

    private final WakeUpEvent wakeUp;
    private final Alarm alarm;
    private final Slots<EpollWatch> watches = new Slots<>();
    private int generation;
    private int epoll;

    private EpollPoller(Scratch scratch, int epoll, WakeUpEvent wakeUp, Alarm alarm) {
        this.alarm = alarm;
        this.scratch = scratch;
        this.epoll = epoll;
        this.wakeUp = wakeUp;
    }

    static EpollPoller open() throws FabricException {
        Scratch scratch = new Scratch((1L + BATCH) * EpollEvent.SIZE);
        int epoll = Descriptor.CLOSED;
        WakeUpEvent wakeUp = null;
        Alarm alarm = null;
        try {
            epoll = scratch.checked(LibC.EPOLL_CREATE1, Abi.EPOLL_CLOEXEC, 0, 0);
            wakeUp = new WakeUpEvent(scratch);
            alarm = new Alarm();
            EpollPoller poller = new EpollPoller(scratch, epoll, wakeUp, alarm);
            // Every write to an eventfd is a new edge, so it never has to be read, which saves a call per wake-up.
            poller.control(Abi.EPOLL_CTL_ADD, wakeUp.fd, Abi.EPOLLIN | Abi.EPOLLET, WAKE_UP_TOKEN);
            poller.control(Abi.EPOLL_CTL_ADD, alarm.fd, Abi.EPOLLIN | Abi.EPOLLET, WAKE_UP_TOKEN);
            return poller;
        } catch (FabricException | RuntimeException | Error e) {
            if (alarm != null) {
                alarm.close();
            }
            if (wakeUp != null) {
                wakeUp.close();
            }
            if (epoll != Descriptor.CLOSED) {
                LibC.CLOSE.call(epoll);
            }
            scratch.close();
            throw e;
        }
    }

    @Override
    public Watch watch(Pollable handle, int events, Handler handler) throws FabricException {
        Descriptor descriptor = (Descriptor) handle;
        int mask = toEpoll(events);
        int slot = watches.reserve();
        EpollWatch watch = new EpollWatch(descriptor, (long) generation++ << 32 | slot, events, handler);
        try {
            control(Abi.EPOLL_CTL_ADD, descriptor.fd(), mask, watch.token);
        } catch (FabricException | RuntimeException | Error e) {
            watches.release(slot);
            throw e;
        }
        watches.set(slot, watch);
        return watch;
    }

    @Override
    public int poll(long timeoutNs, Runnable awake) throws FabricException {
        if (epoll == Descriptor.CLOSED) {
            throw Descriptor.closed("epoll_wait");
        }
        long events = scratch.address + EpollEvent.SIZE;
        if (timeoutNs > 0) {
            alarm.ringAfter(timeoutNs);
        }
        int count = scratch.io(LibC.EPOLL_WAIT, epoll, events, BATCH, timeoutNs > 0 ? -1 : 0);
        if (count < 0 && !scratch.wouldBlock()) {
            throw scratch.failure(LibC.EPOLL_WAIT);
        }
        awake.run();
        int called = 0;
        // A handler may close the poller, and with it the events' memory.
        for (int i = 0; i < count && epoll != Descriptor.CLOSED; i++) {
            if (dispatch(events + (long) i * EpollEvent.SIZE)) {
                called++;
            }
        }
        return called;
    }

    private boolean dispatch(long event) {
        long token = EpollEvent.DATA.get(event);
        if (token == WAKE_UP_TOKEN) {
            return false;
        }
        // An earlier handler in this batch may have closed the watch, reused its slot or changed its interest.
        EpollWatch watch = watches.get((int) token);
        if (watch == null || watch.token != token) {
            return false;
        }
        int ready = fromEpoll(EpollEvent.EVENTS.get(event)) & watch.interest;
        if (ready == 0) {
            return false;
        }
        watch.handler.ready(ready);
        return true;
    }

    private static int toEpoll(int events) {
        if (events == 0 || (events & ~(READABLE | WRITABLE | HUNG_UP | EDGES)) != 0) {
            throw new IllegalArgumentException("events must be among READABLE, WRITABLE and HUNG_UP, not " + events);
        }
        return ((events & READABLE) != 0 ? Abi.EPOLLIN : 0)
                | ((events & WRITABLE) != 0 ? Abi.EPOLLOUT : 0)
                | ((events & HUNG_UP) != 0 ? Abi.EPOLLRDHUP : 0)
                | ((events & EDGES) != 0 ? Abi.EPOLLET : 0);
    }

    private static int fromEpoll(int mask) {
        if ((mask & (Abi.EPOLLERR | Abi.EPOLLHUP)) != 0) {
            return READABLE | WRITABLE | HUNG_UP;
        }
        return ((mask & Abi.EPOLLIN) != 0 ? READABLE : 0)
                | ((mask & Abi.EPOLLOUT) != 0 ? WRITABLE : 0)
                | ((mask & Abi.EPOLLRDHUP) != 0 ? HUNG_UP : 0);
    }

    private void control(int operation, int fd, int mask, long token) throws FabricException {
        if (epoll == Descriptor.CLOSED || fd == Descriptor.CLOSED) {
            throw Descriptor.closed("epoll_ctl");
        }
        EpollEvent.EVENTS.set(scratch.address, mask);
        EpollEvent.DATA.set(scratch.address, token);
        if (scratch.io(LibC.EPOLL_CTL, epoll, operation, fd, scratch.address) < 0) {
            throw scratch.failure(LibC.EPOLL_CTL);
        }
    }

    @Override
    public void wakeUp() {
        wakeUp.signal();
    }

    @Override
    public void close() {
        if (epoll != Descriptor.CLOSED) {
            LibC.CLOSE.call(epoll);
            epoll = Descriptor.CLOSED;
            wakeUp.close();
            alarm.close();
            scratch.close();
        }
    }

    private final class EpollWatch implements Watch {
        /** A generation in the upper half, and the slot in the lower. */
        final long token;

        final Descriptor descriptor;
        final Handler handler;
        int interest;
        boolean closed;

        EpollWatch(Descriptor descriptor, long token, int interest, Handler handler) {
            this.descriptor = descriptor;
            this.token = token;
            this.interest = interest;
            this.handler = handler;
        }

        @Override
        public void interest(int events) throws FabricException {
            if (closed) {
                throw Descriptor.closed("epoll_ctl");
            }
            if (events != interest) {
                control(Abi.EPOLL_CTL_MOD, descriptor.fd(), toEpoll(events), token);
                interest = events;
            }
        }

        @Override
        public void close() throws FabricException {
            if (closed) {
                return;
            }
            if (epoll != Descriptor.CLOSED && descriptor.fd() != Descriptor.CLOSED) {
                control(Abi.EPOLL_CTL_DEL, descriptor.fd(), 0, token);
            }
            closed = true;
            watches.release((int) token);
        }
    }
}
