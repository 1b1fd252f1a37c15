# Each container is a host of the inventory, which is how Ansible works on several at a time.
- hosts: all
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  tasks:
    - community.general.lxd_container:
        url: "unix:{{ lookup('env', 'LXD_SOCKET') }}"
        name: "{{ inventory_hostname }}"
        state: started
        source: {type: image, alias: busybox}
        config: {user.team: shop}
