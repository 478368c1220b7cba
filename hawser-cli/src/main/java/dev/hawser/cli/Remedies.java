package dev.hawser.cli;

import java.util.List;

/** What {@link Doctor} advises. */
final class Remedies {
    static final List<String> NATIVE =
            List.of("RDMA needs Linux on x86-64 or aarch64, --enable-native-access, and the option native left on");
    static final List<String> LIBRARY = List.of(
            "Debian and Ubuntu: apt install libibverbs1 ibverbs-providers librdmacm1",
            "RHEL and Fedora: dnf install libibverbs librdmacm",
            "Docker and Kubernetes: install them in the image; the host's are not visible");
    static final List<String> NO_DEVICE = List.of(
            "load the card's driver and ib_uverbs, and see that 'rdma link' lists it",
            "without a card: modprobe rdma_rxe && rdma link add rxe0 type rxe netdev eth0");
    static final List<String> PROVIDER = List.of("install the card's provider: ibverbs-providers on Debian and Ubuntu");
    static final List<String> DEVICE_FILES = List.of(
            "host: modprobe ib_uverbs; rdma-core's udev rules give /dev/infiniband/uverbs* and rdma_cm mode 666",
            "systemd: PrivateDevices=no; with a DevicePolicy, DeviceAllow=char-infiniband_verbs rw and DeviceAllow=/dev/infiniband/rdma_cm rw",
            "Docker: --device /dev/infiniband --network host",
            "Kubernetes: request a resource of an RDMA device plugin in the container's limits");
    static final List<String> MEMLOCK = List.of(
            "shell: ulimit -l unlimited, after '* - memlock unlimited' in /etc/security/limits.conf",
            "systemd: LimitMEMLOCK=infinity",
            "Docker: --ulimit memlock=-1",
            "Kubernetes: add the capability IPC_LOCK, or give the container runtime LimitMEMLOCK=infinity");
    static final List<String> PORT_DOWN =
            List.of("check the cable, and 'ip link set INTERFACE up'; InfiniBand also needs a subnet manager");
    static final List<String> UNRELIABLE =
            List.of("Hawser skips this port; RDMA needs an InfiniBand, RoCE or iWARP device");

    static final List<String> NO_ADDRESS = List.of(
            "give the port's interface an address: ip address add ADDRESS/PREFIX dev INTERFACE",
            "Docker: --network host; Kubernetes: hostNetwork, or a second network on the RDMA interface");
    static final List<String> CM =
            List.of("modprobe rdma_ucm, and install librdmacm; only iWARP, easyRDMA and setup=cm need them");
    static final List<String> SHM = List.of(
            "shared memory needs Linux, --enable-native-access, and leave to use Unix sockets and memfd_create",
            "with the option shm-folder, check that the folder exists and that this user may write in it");
    static final List<String> LOOPBACK = List.of("mend the problems above; --verbose shows each step");
    static final List<String> NAME = List.of("check the spelling and DNS, or give an IP address");
    static final List<String> TCP = List.of(
            "check that the server listens on this address, and that routes and firewalls let its TCP port through");
    static final List<String> HANDSHAKE = List.of(
            "check that the server is Hawser's, that it admits this host, and that both ends have the same secret and both use TLS or neither");
    static final List<String> TLS_FILES = List.of(
            "give PEM files: tls-cert-file with the certificate and then its chain, and tls-key-file with its key");
    static final List<String> RENEW =
            List.of("renew the certificate, or check the clock; a running process picks the new files up by itself");
    static final List<String> CHAIN = List.of(
            "that is right only if the peers trust another authority; else add the intermediates to tls-cert-file");
    static final List<String> RDMA_PATH = List.of(
            "dial the address of the server's RDMA interface, and run 'hawser doctor' there too",
            "RoCE v2: let UDP port 4791 through both ways, and give all hops the same MTU",
            "InfiniBand: put both ports in one subnet and partition, with one of them a full member",
            "iWARP: let the server's TCP ports of net.ipv4.ip_local_port_range through");

    private Remedies() {}
}
