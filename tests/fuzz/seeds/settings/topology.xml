<system version="1">
  <cpu host_hash="0x1" numaid="0" affinity="0000,ffffffff" vendor="GenuineIntel">
    <pci busid="0000:1b:00.0" vendor="0x10de" link_speed="32.0 GT/s PCIe">
      <gpu dev="0" sm="90"/>
      <gpu dev="1" sm="80"/>
    </pci>
    <nic>
      <net name="mlx5_0" port="1" guid="0x1" latency="0.000000"/>
      <net name="nic1" guid="0x2"/>
      <net name="mlx5_1" port="2" guid="0x1"/>
    </nic>
  </cpu>
</system>
