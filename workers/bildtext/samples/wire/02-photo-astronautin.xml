<?xml version='1.0' encoding='UTF-8'?>
<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">
  <header>
    <sent>2026-03-12T09:05:00+01:00</sent>
  </header>
  <itemSet>
    <newsItem guid="urn:newsml:example.org:20260101:260312-935-200001" xml:lang="de" version="1" standard="NewsML-G2" standardversion="2.23" conformance="power">
      <catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>
      <catalogRef href="http://g2.dpa.com/catalog/catalog001.xml"/>
      <itemMeta>
        <itemClass qcode="ninat:picture"/>
        <provider literal="example.org">
          <name>bildtext-Beispieldienst</name>
        </provider>
        <versionCreated>2026-03-12T09:05:00+01:00</versionCreated>
        <pubStatus qcode="stat:usable"/>
      </itemMeta>
      <contentMeta>
        <keyword>Raumfahrt</keyword>
        <subject type="dpatype:category" qcode="dpacat:ku"/>
        <subject type="cpnat:person">
          <name>Eileen Collins</name>
        </subject>
        <headline>Pionierinnen der Raumfahrt</headline>
        <creditline>NASA</creditline>
      </contentMeta>
      <contentSet>
        <remoteContent contenttype="image/jpeg" href="02-photo-astronautin.jpg"/>
      </contentSet>
    </newsItem>
  </itemSet>
</newsMessage>
