# Ansible has no module for a kernel bridge, except through NetworkManager, so one task runs ip.
- hosts: all
  gather_facts: false
  vars:
    ansible_python_interpreter: /usr/bin/python3
    subnet: "10.244.{{ inventory_hostname[4:] }}"
  tasks:
    - ansible.builtin.shell: |
        ip address show cbr0 | tr -d '\n' | grep -q ',UP.* mtu 1460 .* {{ subnet }}.1/24' && exit
        ip link add cbr0 type bridge
        ip link set cbr0 mtu 1460 up && ip address replace {{ subnet }}.1/24 dev cbr0 && echo made
      register: bridge
      changed_when: bridge.stdout == "made"
    - ansible.posix.sysctl: {name: net.ipv4.ip_forward, value: "1", sysctl_set: true, reload: false}
    - ansible.builtin.iptables:
        {table: nat, chain: POSTROUTING, source: "{{ subnet }}.0/24", destination: "!10.0.0.0/8", out_interface: "!cbr0", jump: MASQUERADE}
    - ansible.builtin.copy:
        dest: /etc/systemd/system/cbr0.service
        content: |
          [Service]
          Type=oneshot
          ExecStart=ip link add cbr0 up mtu 1460 type bridge
          ExecStart=ip address add {{ subnet }}.1/24 dev cbr0
          ExecStart=iptables -t nat -A POSTROUTING -s {{ subnet }}.0/24 ! -d 10.0.0.0/8 ! -o cbr0 -j MASQUERADE
    - ansible.builtin.file: {src: /etc/systemd/system/cbr0.service, dest: /etc/systemd/system/multi-user.target.wants/cbr0.service, state: link}
