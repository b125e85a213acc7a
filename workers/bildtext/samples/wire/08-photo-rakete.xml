<?xml version='1.0' encoding='UTF-8'?>
<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">
  <header>
    <sent>2026-03-12T12:20:00+01:00</sent>
  </header>
  <itemSet>
    <newsItem guid="urn:newsml:example.org:20260101:260312-935-200004" xml:lang="de" version="1" standard="NewsML-G2" standardversion="2.23" conformance="power">
      <catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>
      <catalogRef href="http://g2.dpa.com/catalog/catalog001.xml"/>
      <itemMeta>
        <itemClass qcode="ninat:picture"/>
        <provider literal="example.org">
          <name>bildtext-Beispieldienst</name>
        </provider>
        <versionCreated>2026-03-12T12:20:00+01:00</versionCreated>
        <pubStatus qcode="stat:usable"/>
      </itemMeta>
      <contentMeta>
        <contentCreated>2015-02-11</contentCreated>
        <located literal="poi" type="cpnat:poi"/>
        <keyword>Raumfahrt</keyword>
        <keyword>Rakete</keyword>
        <subject type="dpatype:category" qcode="dpacat:ku"/>
        <headline>Falcon 9 mit dem Satelliten DSCOVR</headline>
        <creditline>SpaceX</creditline>
        <description role="drol:caption">Eine Falcon-9-Rakete mit dem Satelliten DSCOVR steht auf der Startrampe. (zu dpa: «Sternwarte zeigt die Erde aus der Ferne»)</description>
        <description role="dpadrol:caption-extended">ARCHIV - 11.02.2015, USA, Cape Canaveral: Eine Falcon-9-Rakete mit dem Satelliten DSCOVR steht auf der Startrampe. (zu dpa: «Sternwarte zeigt die Erde aus der Ferne») Foto: SpaceX +++ Beispieldienst +++</description>
      </contentMeta>
      <assert literal="poi">
        <POIDetails>
          <address>
            <locality>
              <name>Cape Canaveral</name>
            </locality>
            <country>
              <name>USA</name>
            </country>
          </address>
        </POIDetails>
      </assert>
      <contentSet>
        <remoteContent contenttype="image/jpeg" href="08-photo-rakete.jpg"/>
      </contentSet>
    </newsItem>
  </itemSet>
</newsMessage>
